"""The agents, skills and instructions that a project's folder supplies."""

import logging
from collections.abc import Mapping
from functools import cache, partial
from pathlib import Path

from wakeful.project.agent_file import AgentFile, pick_agents
from wakeful.project.catalog import Catalog
from wakeful.project.dialect import Vocabulary
from wakeful.project.folder import WatchedFolder
from wakeful.project.instructions import Instructions
from wakeful.project.links import Reach
from wakeful.project.skills import SkillFile, pick_skills
from wakeful.project.state import AGENT_FOLDERS, SKILL_FOLDERS
from wakeful.project.validation import SKILL_SEARCH
from wakeful.schema.config import Agent
from wakeful.schema.parse import shown

log = logging.getLogger("wakeful")


@cache
def built_in_agents() -> Mapping[str, Agent]:
    files = [AgentFile(path) for path in sorted(Path(__file__).with_name("built_in").glob("*.md"))]
    return {file.name: file.agent for file in files if file.refresh() and file.agent}


class Library:
    """Files are read with one `reach` and `vocabulary`: when those change, a new library takes over."""

    def __init__(self, reach: Reach, vocabulary: Vocabulary, logged: set[str]) -> None:
        self.reach, self.vocabulary = reach, vocabulary
        self.agents = dict(built_in_agents())
        self.broken: dict[str, str] = {}
        """The error of each agent that has one."""
        self.skills: dict[str, SkillFile] = {}
        self.skill_catalog = Catalog({}, SKILL_SEARCH)
        self.instructions = Instructions(reach)
        self._logged = logged
        self._agent_problems: list[str] = []
        self._skill_problems: list[str] = []
        read = partial(AgentFile, reach=reach, vocabulary=vocabulary)
        own, claudes = (reach.root / name for name in AGENT_FOLDERS)
        self._own = WatchedFolder(own, reach, pick_agents, read)
        self._claudes = WatchedFolder(claudes, reach, partial(pick_agents, foreign=True), partial(read, foreign=True))
        self._skill_folders = [
            WatchedFolder(reach.root / name, reach, pick_skills, partial(SkillFile, reach=reach))
            for name in SKILL_FOLDERS
        ]

    @property
    def problems(self) -> list[str]:
        return self._agent_problems + self._skill_problems

    def refresh_agents(self, name: str | None = None, *, force: bool = False) -> None:
        """`agents` is a new object after a change."""
        if not self._own.refresh(name, force=force) | self._claudes.refresh(name, force=force):
            return
        agents, broken, problems = dict(built_in_agents()), {}, self._own.problems + self._claudes.problems
        for each, files in (self._claudes.by_name | self._own.by_name).items():
            errors = [file.error for file in files if file.error]
            problems += errors + [warning for file in files for warning in file.warnings]
            usable = [file.agent for file in files if file.agent]
            if len(files) > 1:
                clash = f"{' and '.join(str(file.path) for file in files)} define the same agent, {shown(each)}"
                if each in self._own.by_name:
                    errors.append(f"{clash}: rename or remove all but one")
                problems.append(errors[-1] if each in self._own.by_name else f"{clash}: the first is used")
            if errors:
                broken[each] = errors[0]
                agents.pop(each, None)
            elif usable:
                agents[each] = usable[0]
        self.agents, self.broken = agents, broken
        self._agent_problems = self._report(problems, self._agent_problems)

    def refresh_skills(self, name: str | None = None, *, force: bool = False) -> None:
        if not any([folder.refresh(name, force=force) for folder in self._skill_folders]):  # noqa: C419 (all of them)
            return
        found: dict[str, SkillFile] = {}
        problems: list[str] = []
        for folder in self._skill_folders:
            problems += folder.problems
            for each, files in folder.by_name.items():
                problems += [file.error for file in files if file.error]
                problems += [f"{file.path}: is skipped: {files[0].path} has the same name" for file in files[1:]]
                found.setdefault(each, files[0])
        self.skills = {each: file for each, file in sorted(found.items()) if file.is_offered}
        self.skill_catalog = Catalog({each: file.description for each, file in self.skills.items()}, SKILL_SEARCH)
        self._skill_problems = self._report(problems, self._skill_problems)

    def _report(self, problems: list[str], before: list[str]) -> list[str]:
        """Log the new ones. What many files have in common, such as a `color`, takes one line."""
        alike: dict[str, list[str]] = {}
        for problem in dict.fromkeys(problems):
            if problem not in self._logged:
                alike.setdefault(problem.partition(": ")[2], []).append(problem)
        for first, *others in alike.values():
            log.warning("%s%s", first, f" (and so in {len(others):,} more)" if others else "")
        self._logged.difference_update(before)
        self._logged.update(problems)
        return list(dict.fromkeys(problems))
