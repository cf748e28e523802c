"""AutoGen's `AssistantAgent`, one for each session. `AgentTool` can't run side by side, so a tool makes each child."""

from functools import partial

from autogen_agentchat.agents import AssistantAgent
from autogen_core.models import ModelFamily, ModelInfo
from autogen_core.tools import FunctionTool
from autogen_ext.models.openai import OpenAIChatCompletionClient

from benchmarks.script import MODEL, PROMPT, Chat, work

ABILITIES = ModelInfo(
    family=ModelFamily.UNKNOWN, function_calling=True, json_output=False, structured_output=False, vision=False
)


async def agents(url: str) -> dict[str, Chat]:
    model = OpenAIChatCompletionClient(
        model=MODEL, base_url=url, model_info=ABILITIES, stream_options={"include_usage": True}
    )

    async def chat(tools: list[FunctionTool], message: str) -> str:
        agent = AssistantAgent(
            "assistant", model, tools=tools, system_message=PROMPT, model_client_stream=True, max_tool_iterations=10**5
        )
        return (await agent.run(task=message)).messages[-1].to_text()

    async def hand_over(message: str) -> str:
        """Have a child do a job."""
        return await chat([], message)

    tools = {"worker": work, "lead": hand_over}
    return {name: partial(chat, [FunctionTool(tool, tool.__doc__)]) for name, tool in tools.items()}
