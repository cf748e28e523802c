"""Which of a project's agents may tick by themselves."""

from wakeful.project.project import Project
from wakeful.schema.config import Agent


def trusted_daemons(project: Project) -> tuple[dict[str, Agent], dict[str, str]]:
    """The agents that may tick, and why each other that has a schedule can't. Any broken file may have one."""
    ticking: dict[str, Agent] = {}
    held: dict[str, str] = {}
    for name, agent in project.agents().items():
        if agent.daemon is None:
            continue
        if refusal := project.schedule_refusal(name, agent.daemon):
            held[name] = refusal
        else:
            ticking[name] = agent
    return ticking, project.broken_agents() | held
