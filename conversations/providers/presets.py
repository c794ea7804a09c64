from typing import NamedTuple

from conversations.models.provider import OPENAI_URL


class Preset(NamedTuple):
    name: str
    base_url: str
    api: str = "chat"


PRESETS = [
    Preset("OpenAI", OPENAI_URL, "responses"),
    Preset("Anthropic", "https://api.anthropic.com/v1"),
    Preset("OpenRouter", "https://openrouter.ai/api/v1"),
    Preset("DeepSeek", "https://api.deepseek.com/v1"),
    Preset("Qwen", "https://dashscope.aliyuncs.com/compatible-mode/v1"),
    Preset("Gemini", "https://generativelanguage.googleapis.com/v1beta/openai"),
    Preset("Azure OpenAI", "https://YOUR-RESOURCE.openai.azure.com/openai/v1"),
    Preset("Ollama", "http://127.0.0.1:11434/v1"),
    Preset("llama.cpp / vLLM", "http://127.0.0.1:8080/v1"),
]
