-- For store/overview.py. All are partial, and a step writes to none of them.

CREATE INDEX root_sessions ON sessions (id) WHERE parent_id IS NULL;
CREATE INDEX named_sessions ON sessions (instance_name, id) WHERE instance_name IS NOT NULL;
CREATE INDEX finished_runs ON runs (session_id, id) WHERE finished_at IS NOT NULL;
-- Past its prefix, an id sorts by age.
CREATE INDEX trace_openers ON mail ((substr(id, 5))) WHERE sender_id IS NULL AND kind <> 'reply' AND hops = 0;
