#!/usr/bin/env python3
from chatsite.cli import main

if __name__ == "__main__":
    main()
