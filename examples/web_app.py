"""A team inside a FastAPI app. Its tool uses the app's own data, and Wakeful's API is mounted at /agents.

pip install fastapi
WAKEFUL_TOKEN=... uvicorn web_app:app --timeout-graceful-shutdown 5
curl localhost:8000/support --json '{"text": "Where is order 1001?"}'
"""

import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass

from fastapi import FastAPI, HTTPException
from pydantic import BaseModel

from wakeful import Agent, Runtime, ToolContext, ToolError, tool
from wakeful.server.app import create_app


class Order(BaseModel):
    item: str
    status: str


class Question(BaseModel):
    text: str


@dataclass
class Shop:
    """In a real app, a connection pool."""

    orders: dict[int, Order]


@tool(repeatable=True)
async def find_order(context: ToolContext[Shop], number: int) -> Order:
    """Look up an order by its number."""
    if number not in context.deps.orders:
        raise ToolError(f"There is no order {number}.")
    return context.deps.orders[number]


support = Agent(name="support", prompt="Answer customers' questions about their orders.", tools=[find_order], memory=())
runtime = Runtime(".", agents=[support], deps=Shop({1001: Order(item="Kettle", status="shipped")}))


@asynccontextmanager
async def lifespan(_: FastAPI) -> AsyncIterator[None]:
    async with runtime:
        yield


app = FastAPI(lifespan=lifespan)
app.mount("/agents", create_app(runtime, os.environ["WAKEFUL_TOKEN"]))


@app.post("/support")
async def ask(question: Question) -> dict[str, str | None]:
    """Put your app's own login in front of this: each call spends tokens."""
    if not question.text.strip():
        raise HTTPException(422, "Ask a question.")
    request = await runtime.chat("support", question.text, wait="final", budget_override={"max_tokens": 20_000})
    if request.state != "answered":
        raise HTTPException(502, "The assistant couldn't answer.")
    return {"answer": request.content}
