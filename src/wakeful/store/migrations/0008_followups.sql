-- Queued followups stand apart in these, so that store/queries.py finds the rest, and the first of a queue, at once.

DROP INDEX open_requests;
CREATE INDEX open_requests ON requests (
    session_id, (CASE WHEN NOT followup OR state <> 'queued' THEN 0 WHEN sender_id IS NULL THEN 1 ELSE 2 END), position
) WHERE settled_at IS NULL;

DROP INDEX unread_mail;
CREATE INDEX unread_mail ON mail (session_id, state, (CASE WHEN followup AND NOT quiet THEN 1 ELSE 0 END))
    WHERE state = 'queued';
