"""LangChain's `create_agent` on LangGraph. A child is a graph that a tool invokes, with its parent's checkpointer."""

from functools import partial
from uuid import uuid4

import aiosqlite
from langchain.agents import create_agent
from langchain_core.messages import AIMessage, HumanMessage
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.pregel import Pregel

from benchmarks.script import MODEL, PROMPT, Chat, work


async def chat(graph: Pregel, message: str) -> str:
    config = {"configurable": {"thread_id": str(uuid4())}, "recursion_limit": 10**5}
    pieces = []
    async for piece, _ in graph.astream(
        {"messages": [HumanMessage(message)]}, config, stream_mode="messages", durability="sync"
    ):
        if isinstance(piece, AIMessage):
            pieces.append(piece.content)
    return "".join(pieces)


async def agents(url: str) -> dict[str, Chat]:
    model = ChatOpenAI(model=MODEL, base_url=url, use_responses_api=False, streaming=True, stream_usage=True)
    define = partial(create_agent, model, system_prompt=PROMPT)
    checkpointer = AsyncSqliteSaver(await aiosqlite.connect("sessions.db"))
    child = define()

    async def hand_over(message: str) -> str:
        """Have a child do a job."""
        state = await child.ainvoke({"messages": [HumanMessage(message)]})
        return state["messages"][-1].content

    tools = {"worker": work, "lead": hand_over}
    return {name: partial(chat, define([tool], checkpointer=checkpointer)) for name, tool in tools.items()}
