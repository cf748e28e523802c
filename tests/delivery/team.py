"""Plays a team's model calls one at a time, so that a test decides the order of everything."""

from wakeful import Agent

AGENTS = ("lead", "helper", "expert", "other")
AN_HOUR_MS = 3_600_000
REFUSED = 403  # the Claude CLI would answer a 400 by trying again without some features

MID_RUN = "<system-reminder>This is a mid-run reply:"
INTERIM = "<system-reminder>This is an interim reply:"
ANSWER_NOW = "alongside your next tool call"
COMES_LATER = "will come as a message"


def wrapped(sender, text, name=None):
    """How `text` reads when it comes from the session that made the call `sender`."""
    return f"[Message from {name or sender.agent} (session: {sender.session_id})]: {text}"


def in_order(text, *parts):
    """Whether each part is in the text once, and after the one before."""
    places = [text.find(part) for part in parts]
    return all(text.count(part) == 1 for part in parts) and places == sorted(places)


class Team:
    """`who` is anything with a `session_id`: a model call, or a request."""

    def __init__(self, rig):
        self.rig = rig
        self.model = rig.model

    async def start(self, *agents, **settings):
        """Those of `AGENTS` that aren't given are plain agents."""
        given = {agent.name for agent in agents}
        await self.rig.start(*agents, *(Agent(name=name) for name in AGENTS if name not in given), **settings)
        return self

    @property
    def runtime(self):
        return self.rig.runtime

    # A person's moves

    async def begin(self, agent="lead", text="The job.", **options):
        """A request to a new session, and that session's first call."""
        request = await self.runtime.chat(agent, text, wait="none", **options)
        return request, await self.model.next(agent)

    async def ask(self, who, text, **options):
        agent = (await self.runtime.session(who.session_id)).agent
        return await self.runtime.chat(agent, text, session_id=who.session_id, wait="none", **options)

    # A model's moves. Each answers `call`, and most return the session's next call.

    async def use(self, call, tool, text="", **arguments):
        call.use(tool, text, **arguments)
        return await self.model.next(call.agent)

    async def step(self, call, text=""):
        """Go on working, with a tool call that does nothing."""
        return await self.use(call, "sleep", text, seconds=0)

    async def send(self, call, to, message, text="", **options):
        """Send without blocking, to a `who` or to an address."""
        address = getattr(to, "session_id", to)
        return await self.use(
            call, "agent_message", text, session_id=address, message=message, async_inform=True, **options
        )

    async def delegate(self, call, agent="helper", message="A part.", full_steps=False, **options):
        """Spawn without blocking. Returns the caller's next call, and the helper's first."""
        job = {"message": message, "async_inform": True, "full_steps": full_steps}
        following = await self.use(call, "agent_spawn", agent=agent, initial_message=job, **options)
        return following, await self.model.next(agent)

    async def block_on_new(self, call, agent="helper", message="A part.", **options):
        """Spawn and block. Returns the helper's first call."""
        call.use("agent_spawn", agent=agent, initial_message=message, **options)
        return await self.model.next(agent)

    async def block_on(self, call, who, message, **options):
        """Send and block. Returns once the message is stored."""
        call.use("agent_message", session_id=who.session_id, message=message, **options)
        await self.arrival(who, message)

    async def end(self, call, text):
        """End the run with a final text. Returns once all that follows from it is stored."""
        await self.finish(call, lambda: call.say(text))

    async def fail(self, call, message="The provider is broken."):
        await self.finish(call, lambda: call.fail(message, REFUSED))

    async def finish(self, call, answer):
        last = (await self.rig.log(call.session_id))[-1]
        answer()
        await self.rig.event(call.session_id, "run.finished", after=last.seq)

    async def held(self, **options):
        """A request that an idle lead holds on a working helper. Returns it, the lead's last call and the helper's."""
        request, lead = await self.begin(**options)
        lead, helper = await self.delegate(lead)
        await self.end(lead, "Waiting for my helper.")
        return request, lead, helper

    # What is stored

    async def arrival(self, who, text):
        return await self.rig.event(who.session_id, "mail.queued", preview=text)

    async def activity(self, who):
        """The status, and the runs started so far. A run that is due but hasn't started shows as `running`."""
        status = (await self.runtime.session(who.session_id)).status
        return status, len(await self.rig.log(who.session_id, "run.started"))

    async def outcome(self, request):
        found = await self.runtime.request(request.request_id)
        return found.state, found.kind, found.content

    async def mail(self, who, kind=None):
        receipts = (await self.runtime.mail(who.session_id, limit=1000)).items
        return [receipt for receipt in receipts if kind in (None, receipt.kind)]

    async def states(self, who, kind="request"):
        return [receipt.state for receipt in await self.mail(who, kind)]

    async def replies(self, who):
        return [(reply.reply_kind, reply.text) for reply in await self.mail(who, "reply")]

    async def outside_replies(self, request):
        mail = (await self.runtime.trace(request.trace_id)).mail
        return [(each.reply_kind, each.text) for each in mail if request.request_id in each.answers]

    async def transcript(self, who, role=None):
        turns = (await self.runtime.messages(who.session_id, limit=1000)).items
        return [turn.content for turn in turns if role in (None, turn.role)]
