"""The same loop on Chainlit, saving every message and step to SQLite. Chainlit runs this file."""

import asyncio
import json
import sqlite3

import chainlit as cl
from chainlit.data.sql_alchemy import SQLAlchemyDataLayer
from chainlit.step import StepDict
from openai import AsyncOpenAI

TABLES = {
    "users": ["identifier", "metadata", "createdAt"],
    "threads": ["createdAt", "name", "userId", "userIdentifier", "tags", "metadata"],
    "steps": [name for name in StepDict.__annotations__ if name != "id"],
}
GET_TIME = {"name": "get_time", "parameters": {"type": "object", "properties": {"city": {"type": "string"}}}}

with sqlite3.connect("chat.db") as database:
    database.execute("PRAGMA journal_mode = WAL")
    for table, columns in TABLES.items():
        database.execute(
            f"CREATE TABLE IF NOT EXISTS {table} (id TEXT PRIMARY KEY, {json.dumps(columns)[1:-1]})"
        )

model = AsyncOpenAI()
cl.data_layer(lambda: SQLAlchemyDataLayer("sqlite+aiosqlite:///chat.db"))
cl.password_auth_callback(lambda username, password: cl.User(identifier=username))


@cl.step(type="tool")
async def get_time(city: str) -> dict:
    return {"place": city, "time": "12:00"}


async def one_round(history: list[dict], answer: cl.Message) -> list[dict]:
    calls: list[dict] = []
    tools = [{"type": "function", "function": GET_TIME}]
    async for chunk in await model.chat.completions.create(
        model="scripted", messages=history, tools=tools, stream=True
    ):
        for choice in chunk.choices:
            if choice.delta.content:
                await answer.stream_token(choice.delta.content)
            for part in choice.delta.tool_calls or ():
                if part.id:
                    calls.append(part.model_dump(exclude={"index"}))
                else:
                    calls[part.index]["function"]["arguments"] += part.function.arguments
    return calls


@cl.on_message
async def respond(message: cl.Message) -> None:
    history = cl.chat_context.to_openai()
    answer = cl.Message("")
    while calls := await one_round(history, answer):
        outputs = await asyncio.gather(
            *(get_time(**json.loads(call["function"]["arguments"])) for call in calls)
        )
        history.append({"role": "assistant", "tool_calls": calls})
        for call, output in zip(calls, outputs, strict=True):
            history.append({"role": "tool", "tool_call_id": call["id"], "content": json.dumps(output)})
    await answer.send()
