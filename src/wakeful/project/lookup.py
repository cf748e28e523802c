"""The tools with which a model gets what its prompt has no room for."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from wakeful.project.catalog import Catalog
from wakeful.schema.parse import shown, suggestion
from wakeful.tools.base import Tool, ToolError
from wakeful.tools.threads import in_thread

if TYPE_CHECKING:
    from wakeful.project.library import Library


def lookup_tools(agents: Callable[[], Catalog], library: Callable[[], "Library"]) -> dict[str, Tool]:
    async def agent_search(query: str) -> str:
        """Find agents that you can start. Gives the best matches, with their descriptions.

        Args:
            query: A few words on the job, or an agent's name.
        """
        return await in_thread(agents().search, query)

    async def skill_search(query: str) -> str:
        """Find skills. Gives the best matches, with their descriptions.

        Args:
            query: A few words on the task, or a skill's name.
        """
        shelf = library()
        shelf.refresh_skills()
        return await in_thread(shelf.skill_catalog.search, query)

    async def skill(name: str, file: str | None = None) -> str:
        """Load a skill's instructions, or one of the files that come with it.

        Args:
            name: The skill's name.
            file: A path inside the skill's folder. Leave it out to get the instructions.
        """
        shelf = library()
        shelf.refresh_skills(name, force=name not in shelf.skills)
        if name not in shelf.skills:
            raise ToolError(f"There is no skill {shown(name)}. {suggestion(name, shelf.skills, 'skills')}")
        found = shelf.skills[name]
        return await (in_thread(found.bundled_file, file) if file else in_thread(found.instructions))

    return {each.__name__: Tool(each, repeatable=True) for each in (agent_search, skill_search, skill)}
