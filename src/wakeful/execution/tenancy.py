"""What an owner's session may do. Its token is read anew for each call, so a change holds at once, on every node."""

from dataclasses import replace

from msgspec import structs

from wakeful.errors import Forbidden
from wakeful.schema.config import Sandbox, Settings
from wakeful.schema.people import Token
from wakeful.schema.records import Budget, Session
from wakeful.store import tokens
from wakeful.store.queries import Queries
from wakeful.tools.base import Workspace


async def rights(db: Queries, session: Session) -> Token:
    """Raises Forbidden if the session may not go on at all."""
    assert session.owner
    token = await tokens.get(db, session.owner)
    if token.revoked_at is not None:
        raise Forbidden(f"The token {token.name}, whose session this is, was revoked.")
    if not (session.own_folder or token.has("workspace")):
        raise Forbidden(f"This session works in the project's workspace, which is no longer shared with {token.name}.")
    # Though the token has become an admin's, what it owned before stays its own.
    return structs.replace(token, scopes=())


async def rights_and_spend(db: Queries, session: Session, budget_id: str) -> tuple[Token, Budget | None]:
    return await rights(db, session), next(iter(await db.budgets([budget_id])), None)


def as_owner(workspace: Workspace, token: Token) -> Workspace:
    """The sandbox has only those of the project's openings that are shared with the token."""

    def settings() -> Settings:
        project = workspace.settings()
        given = project.sandbox
        sandbox = (
            given if token.has("host") else Sandbox(read=given.read, network=given.network and token.has("network"))
        )
        return structs.replace(project, sandbox=sandbox)

    return replace(workspace, caller=token, settings=settings)
