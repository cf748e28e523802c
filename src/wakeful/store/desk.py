"""A session's open business, kept beside its remembered row so that the rules seldom have to ask the database."""

from msgspec import Struct

from wakeful.schema.records import Mail, Request, Wait

MAX_UNREAD, MAX_MAIL_CHARS = 100, 10_000


class Desk(Struct):
    """Each is by id, oldest first. A desk starts with its session, and is given up once it can't be kept whole."""

    unread: dict[str, Mail] = {}
    requests: dict[str, Request] = {}
    waits: dict[str, Wait] = {}

    def put(self, record: Mail | Request | Wait) -> bool:
        """Take a record as it has just been stored. False: the desk is to be given up."""
        if isinstance(record, Wait):
            self.waits[record.request_id] = record
        elif isinstance(record, Request):
            if record.settled_at is None:
                self.requests[record.id] = record
            else:
                self.requests.pop(record.id, None)
        elif record.state != "queued":
            self.unread.pop(record.id, None)
        else:
            self.unread[record.id] = record
            # Which followups are in play is for the queries to say.
            return not record.followup and len(self.unread) <= MAX_UNREAD and len(record.text) <= MAX_MAIL_CHARS
        return True
