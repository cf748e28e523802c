-- A database of format 1, as its own version wrote it. The lead's request is held, its manager is blocked on a
-- call to the deployer, and the deployer waits for an approval.
BEGIN TRANSACTION;
CREATE TABLE approvals (
    id TEXT PRIMARY KEY,
    session_id TEXT NOT NULL,
    agent TEXT NOT NULL,
    root_id TEXT NOT NULL,
    trace_id TEXT NOT NULL,
    call_id TEXT NOT NULL,
    tool TEXT NOT NULL,
    subject TEXT NOT NULL,
    arguments TEXT NOT NULL,
    why TEXT NOT NULL,
    rules TEXT NOT NULL,
    created_at DOUBLE PRECISION NOT NULL,
    expires_at DOUBLE PRECISION NOT NULL,
    state TEXT NOT NULL,
    reason TEXT,
    decided_at DOUBLE PRECISION,
    used BOOLEAN NOT NULL
);
INSERT INTO "approvals" VALUES('apr_6643eb2dc799f58f88876','ses_6643eb2dc3d958c8e8178','deployer','ses_6643eb2dc005b43a3c262','trc_6643eb2dc0293cefca8db','5.0','"deploy"','"{}"','"{}"','"the rule `deploy` asks first"','["deploy"]',1.79907031180736756321e+09,1.79915671180736756328e+09,'pending',NULL,NULL,0);
CREATE TABLE budgets (
    id TEXT PRIMARY KEY,
    scope TEXT NOT NULL,
    limits TEXT NOT NULL,
    base_depth BIGINT NOT NULL,
    sessions BIGINT NOT NULL,
    tokens BIGINT NOT NULL,
    cost_usd DOUBLE PRECISION NOT NULL,
    wall_seconds DOUBLE PRECISION NOT NULL,
    clocked_at DOUBLE PRECISION NOT NULL
) WITHOUT ROWID;
INSERT INTO "budgets" VALUES('bud_6643eb2dbaca2708e53c2','trace','{"max_tokens":500000000,"max_wall_seconds":86400.0,"max_spawn_depth":8,"max_sessions":2000,"max_hops":200}',0,1,10,0.0,1.7335414886474609375e-02,1.79907031177525663376e+09);
INSERT INTO "budgets" VALUES('bud_6643eb2dc0283a6adfe68','trace','{"max_tokens":500000000,"max_wall_seconds":86400.0,"max_spawn_depth":8,"max_sessions":2000,"max_hops":200}',0,3,40,0.0,1.79808139801025390625e-02,1.79907031179563927647e+09);
INSERT INTO "budgets" VALUES('day_2027-01-04','day','{}',0,1,50,0.0,0.0,1.79907031179563927647e+09);
CREATE TABLE grants (
    rule TEXT PRIMARY KEY
);
CREATE TABLE idempotency_keys (
    id TEXT PRIMARY KEY,
    fingerprint TEXT NOT NULL,
    request_id TEXT NOT NULL
) WITHOUT ROWID;
INSERT INTO "idempotency_keys" VALUES('16367aacb67a4a017c8da8ab95682ccb390863780f7114dda0a0e0c55644c7c4','142c19b9009cc5a3ee26dfea22d44949d82d0fd454e25a06050e9fcd24f9e2a1','req_6643eb2dc0295940d83a8');
INSERT INTO "idempotency_keys" VALUES('a7937b64b8caa58f03721bb6bacf5c78cb235febe0e70b1b84cd99541461a08e','f3cbf32746f90194e1177c9ebdc6391806c910dc2185093bd909f6b20e81aaa4','req_6643eb2dbaccc06fe1d19');
CREATE TABLE images (
    id TEXT PRIMARY KEY,
    data TEXT NOT NULL
);
CREATE TABLE log (
    session_id TEXT NOT NULL,
    seq BIGINT NOT NULL,
    is_turn BOOLEAN NOT NULL,
    body TEXT NOT NULL,
    PRIMARY KEY (session_id, seq)
);
INSERT INTO "log" VALUES('ses_6643eb2dbab785bb05c12',1,0,'{"type":"session.created","session_id":"ses_6643eb2dbab785bb05c12","seq":1,"at":1799070311.7545953,"agent":"solo"}');
INSERT INTO "log" VALUES('ses_6643eb2dbab785bb05c12',2,0,'{"type":"mail.queued","session_id":"ses_6643eb2dbab785bb05c12","seq":2,"at":1799070311.7545953,"mail_id":"req_6643eb2dbaccc06fe1d19","kind":"request","preview":"An old question.","state":"queued"}');
INSERT INTO "log" VALUES('ses_6643eb2dbab785bb05c12',3,0,'{"type":"run.started","session_id":"ses_6643eb2dbab785bb05c12","seq":3,"at":1799070311.7545953,"run_id":"run_6643eb2dbad42b46a6256","trace_id":"trc_6643eb2dbacc964431776"}');
INSERT INTO "log" VALUES('ses_6643eb2dbab785bb05c12',4,1,'{"type":"mail.read","session_id":"ses_6643eb2dbab785bb05c12","seq":4,"at":1799070311.7545953,"mail_id":"req_6643eb2dbaccc06fe1d19","content":"An old question."}');
INSERT INTO "log" VALUES('ses_6643eb2dbab785bb05c12',5,1,'{"type":"chat.iteration","session_id":"ses_6643eb2dbab785bb05c12","seq":5,"at":1799070311.7752566,"model":"scripted:model","usage":{"input_tokens":9,"output_tokens":1,"cost_usd":0.0},"text":"An old answer."}');
INSERT INTO "log" VALUES('ses_6643eb2dbab785bb05c12',6,0,'{"type":"run.finished","session_id":"ses_6643eb2dbab785bb05c12","seq":6,"at":1799070311.7752566,"run_id":"run_6643eb2dbad42b46a6256","outcome":"completed"}');
INSERT INTO "log" VALUES('ses_6643eb2dbab785bb05c12',7,0,'{"type":"request.updated","session_id":"ses_6643eb2dbab785bb05c12","seq":7,"at":1799070311.7752566,"request_id":"req_6643eb2dbaccc06fe1d19","state":"answered","reply_id":"msg_6643eb2dbfd1800cf17e8"}');
INSERT INTO "log" VALUES('ses_6643eb2dc005b43a3c262',1,0,'{"type":"session.created","session_id":"ses_6643eb2dc005b43a3c262","seq":1,"at":1799070311.77634,"agent":"lead"}');
INSERT INTO "log" VALUES('ses_6643eb2dc005b43a3c262',2,0,'{"type":"mail.queued","session_id":"ses_6643eb2dc005b43a3c262","seq":2,"at":1799070311.77634,"mail_id":"req_6643eb2dc0295940d83a8","kind":"request","preview":"Release.","state":"queued"}');
INSERT INTO "log" VALUES('ses_6643eb2dc005b43a3c262',3,0,'{"type":"run.started","session_id":"ses_6643eb2dc005b43a3c262","seq":3,"at":1799070311.77634,"run_id":"run_6643eb2dc02c271e0a899","trace_id":"trc_6643eb2dc0293cefca8db"}');
INSERT INTO "log" VALUES('ses_6643eb2dc005b43a3c262',4,1,'{"type":"mail.read","session_id":"ses_6643eb2dc005b43a3c262","seq":4,"at":1799070311.77634,"mail_id":"req_6643eb2dc0295940d83a8","content":"Release."}');
INSERT INTO "log" VALUES('ses_6643eb2dc005b43a3c262',5,1,'{"type":"chat.iteration","session_id":"ses_6643eb2dc005b43a3c262","seq":5,"at":1799070311.7786767,"model":"scripted:model","usage":{"input_tokens":9,"output_tokens":1,"cost_usd":0.0},"tool_calls":[{"id":"5.0","provider_id":"call_2_0","name":"agent_spawn","arguments":"{\"agent\": \"manager\", \"initial_message\": {\"message\": \"Ship it.\", \"async_inform\": true}}"}]}');
INSERT INTO "log" VALUES('ses_6643eb2dc005b43a3c262',6,0,'{"type":"session.spawned","session_id":"ses_6643eb2dc005b43a3c262","seq":6,"at":1799070311.7795384,"child_id":"ses_6643eb2dc0cdfa8bbfa78"}');
INSERT INTO "log" VALUES('ses_6643eb2dc0cdfa8bbfa78',1,0,'{"type":"session.created","session_id":"ses_6643eb2dc0cdfa8bbfa78","seq":1,"at":1799070311.7795384,"agent":"manager","parent_id":"ses_6643eb2dc005b43a3c262"}');
INSERT INTO "log" VALUES('ses_6643eb2dc0cdfa8bbfa78',2,0,'{"type":"mail.queued","session_id":"ses_6643eb2dc0cdfa8bbfa78","seq":2,"at":1799070311.7795384,"mail_id":"req_6643eb2dc0d1cad63841c","kind":"request","preview":"Ship it.","state":"queued","from_session_id":"ses_6643eb2dc005b43a3c262","from_name":"lead"}');
INSERT INTO "log" VALUES('ses_6643eb2dc005b43a3c262',7,1,'{"type":"tool.result","session_id":"ses_6643eb2dc005b43a3c262","seq":7,"at":1799070311.7795384,"call_id":"5.0","content":"Sent. The answer will come as a message (session: ses_6643eb2dc0cdfa8bbfa78, request: req_6643eb2dc0d1cad63841c). Go on with other work, or end your turn: the answer wakes you."}');
INSERT INTO "log" VALUES('ses_6643eb2dc0cdfa8bbfa78',3,0,'{"type":"run.started","session_id":"ses_6643eb2dc0cdfa8bbfa78","seq":3,"at":1799070311.7795384,"run_id":"run_6643eb2dc0d46a4c594b1","trace_id":"trc_6643eb2dc0293cefca8db"}');
INSERT INTO "log" VALUES('ses_6643eb2dc0cdfa8bbfa78',4,1,'{"type":"mail.read","session_id":"ses_6643eb2dc0cdfa8bbfa78","seq":4,"at":1799070311.7795384,"mail_id":"req_6643eb2dc0d1cad63841c","content":"[Message from lead (session: ses_6643eb2dc005b43a3c262)]: Ship it."}');
INSERT INTO "log" VALUES('ses_6643eb2dc005b43a3c262',8,1,'{"type":"chat.iteration","session_id":"ses_6643eb2dc005b43a3c262","seq":8,"at":1799070311.7819054,"model":"scripted:model","usage":{"input_tokens":9,"output_tokens":1,"cost_usd":0.0},"text":"On it."}');
INSERT INTO "log" VALUES('ses_6643eb2dc005b43a3c262',9,0,'{"type":"run.finished","session_id":"ses_6643eb2dc005b43a3c262","seq":9,"at":1799070311.7819054,"run_id":"run_6643eb2dc02c271e0a899","outcome":"completed","waiting":true}');
INSERT INTO "log" VALUES('ses_6643eb2dc005b43a3c262',10,0,'{"type":"request.updated","session_id":"ses_6643eb2dc005b43a3c262","seq":10,"at":1799070311.7819054,"request_id":"req_6643eb2dc0295940d83a8","state":"held","reply_id":"msg_6643eb2dc1691053f4df4"}');
INSERT INTO "log" VALUES('ses_6643eb2dc0cdfa8bbfa78',5,1,'{"type":"chat.iteration","session_id":"ses_6643eb2dc0cdfa8bbfa78","seq":5,"at":1799070311.7865617,"model":"scripted:model","usage":{"input_tokens":9,"output_tokens":1,"cost_usd":0.0},"tool_calls":[{"id":"5.0","provider_id":"call_4_0","name":"agent_spawn","arguments":"{\"agent\": \"deployer\", \"initial_message\": {\"message\": \"Deploy it.\"}}"}]}');
INSERT INTO "log" VALUES('ses_6643eb2dc0cdfa8bbfa78',6,0,'{"type":"session.spawned","session_id":"ses_6643eb2dc0cdfa8bbfa78","seq":6,"at":1799070311.7920103,"child_id":"ses_6643eb2dc3d958c8e8178"}');
INSERT INTO "log" VALUES('ses_6643eb2dc3d958c8e8178',1,0,'{"type":"session.created","session_id":"ses_6643eb2dc3d958c8e8178","seq":1,"at":1799070311.7920103,"agent":"deployer","parent_id":"ses_6643eb2dc0cdfa8bbfa78"}');
INSERT INTO "log" VALUES('ses_6643eb2dc3d958c8e8178',2,0,'{"type":"mail.queued","session_id":"ses_6643eb2dc3d958c8e8178","seq":2,"at":1799070311.7920103,"mail_id":"req_6643eb2dc3dd7dd0e9132","kind":"request","preview":"Deploy it.","state":"queued","from_session_id":"ses_6643eb2dc0cdfa8bbfa78","from_name":"manager"}');
INSERT INTO "log" VALUES('ses_6643eb2dc3d958c8e8178',3,0,'{"type":"run.started","session_id":"ses_6643eb2dc3d958c8e8178","seq":3,"at":1799070311.7920103,"run_id":"run_6643eb2dc3dfd7de6d329","trace_id":"trc_6643eb2dc0293cefca8db"}');
INSERT INTO "log" VALUES('ses_6643eb2dc3d958c8e8178',4,1,'{"type":"mail.read","session_id":"ses_6643eb2dc3d958c8e8178","seq":4,"at":1799070311.7920103,"mail_id":"req_6643eb2dc3dd7dd0e9132","content":"[Message from manager (session: ses_6643eb2dc0cdfa8bbfa78)]: Deploy it."}');
INSERT INTO "log" VALUES('ses_6643eb2dc3d958c8e8178',5,1,'{"type":"chat.iteration","session_id":"ses_6643eb2dc3d958c8e8178","seq":5,"at":1799070311.7956393,"model":"scripted:model","usage":{"input_tokens":9,"output_tokens":1,"cost_usd":0.0},"tool_calls":[{"id":"5.0","provider_id":"call_5_0","name":"deploy","arguments":"{}"}]}');
INSERT INTO "log" VALUES('ses_6643eb2dc3d958c8e8178',6,0,'{"type":"approval.requested","session_id":"ses_6643eb2dc3d958c8e8178","seq":6,"at":1799070311.807386,"approval_id":"apr_6643eb2dc799f58f88876","tool":"deploy","preview":"{}"}');
CREATE TABLE mail (
    id TEXT PRIMARY KEY,
    kind TEXT NOT NULL,
    session_id TEXT,
    sender_id TEXT,
    sender_agent TEXT,
    sender_name TEXT,
    text TEXT NOT NULL,
    trace_id TEXT NOT NULL,
    budget_id TEXT NOT NULL,
    hops BIGINT NOT NULL,
    created_at DOUBLE PRECISION NOT NULL,
    reply_kind TEXT,
    answers TEXT NOT NULL,
    position BIGINT NOT NULL,
    state TEXT NOT NULL,
    followup BOOLEAN NOT NULL,
    quiet BOOLEAN NOT NULL,
    read_at DOUBLE PRECISION,
    images TEXT
);
INSERT INTO "mail" VALUES('req_6643eb2dbaccc06fe1d19','request','ses_6643eb2dbab785bb05c12',NULL,NULL,NULL,'"An old question."','trc_6643eb2dbacc964431776','bud_6643eb2dbaca2708e53c2',0,1.79907031175459527971e+09,NULL,'[]',2,'read',0,0,1.79907031175459527971e+09,NULL);
INSERT INTO "mail" VALUES('msg_6643eb2dbfd1800cf17e8','reply',NULL,'ses_6643eb2dbab785bb05c12','solo','solo','"An old answer."','trc_6643eb2dbacc964431776','bud_6643eb2dbaca2708e53c2',0,1.79907031177525663376e+09,'final','["req_6643eb2dbaccc06fe1d19"]',0,'read',0,0,NULL,NULL);
INSERT INTO "mail" VALUES('req_6643eb2dc0295940d83a8','request','ses_6643eb2dc005b43a3c262',NULL,NULL,NULL,'"Release."','trc_6643eb2dc0293cefca8db','bud_6643eb2dc0283a6adfe68',0,1799070311.77634,NULL,'[]',2,'read',0,0,1799070311.77634,NULL);
INSERT INTO "mail" VALUES('req_6643eb2dc0d1cad63841c','request','ses_6643eb2dc0cdfa8bbfa78','ses_6643eb2dc005b43a3c262','lead','lead','"Ship it."','trc_6643eb2dc0293cefca8db','bud_6643eb2dc0283a6adfe68',1,1.79907031177953839308e+09,NULL,'[]',2,'read',0,0,1.79907031177953839308e+09,NULL);
INSERT INTO "mail" VALUES('msg_6643eb2dc1691053f4df4','reply',NULL,'ses_6643eb2dc005b43a3c262','lead','lead','"On it."','trc_6643eb2dc0293cefca8db','bud_6643eb2dc0283a6adfe68',0,1.7990703117819054126e+09,'interim','["req_6643eb2dc0295940d83a8"]',0,'read',0,0,NULL,NULL);
INSERT INTO "mail" VALUES('req_6643eb2dc3dd7dd0e9132','request','ses_6643eb2dc3d958c8e8178','ses_6643eb2dc0cdfa8bbfa78','manager','manager','"Deploy it."','trc_6643eb2dc0293cefca8db','bud_6643eb2dc0283a6adfe68',2,1.7990703117920103073e+09,NULL,'[]',2,'read',0,0,1.7990703117920103073e+09,NULL);
CREATE TABLE migrations (version BIGINT PRIMARY KEY);
INSERT INTO "migrations" VALUES(1);
CREATE TABLE outputs (
    session_id TEXT NOT NULL,
    call_id TEXT NOT NULL,
    text TEXT NOT NULL,
    PRIMARY KEY (session_id, call_id)
);
CREATE TABLE profiles (
    id TEXT PRIMARY KEY,
    body TEXT NOT NULL
);
INSERT INTO "profiles" VALUES('6e4272aed3d0631411a3d194188dc68d','{"system":"Answer.","tools":[],"model":null,"engine":"openai","max_iterations":500}');
INSERT INTO "profiles" VALUES('487ba9f572860d1f522cc1879d50f9e3','{"system":"Lead.\n\nAgents that agent_spawn can start:\n- lead\n- manager\n- deployer\n- solo","tools":[{"name":"agent_spawn","description":"Start an agent as your helper, in a session of its own. It sees nothing of your conversation.","parameters":{"type":"object","properties":{"agent":{"type":"string","description":"One of the agents that your instructions list."},"instance_name":{"type":"string","maxLength":64,"pattern":"^\\w[\\w.-]*\\Z","description":"A short name to address it by."},"initial_message":{"anyOf":[{"type":"string"},{"type":"object","properties":{"message":{"type":"string"},"async_inform":{"description":"true: return at once, and the answer comes later as a message, which wakes you if you have ended your turn. false (default): wait here for the answer.","type":"boolean","default":false},"full_steps":{"description":"Get the agent''s texts and tool calls along with its final answer. It has no effect on mid-run replies.","type":"boolean","default":false},"output_schema":{"description":"A JSON schema that the final answer must fit.","type":"string"}},"required":["message"]}],"description":"Its job, with all that it needs to know. Plain text waits for the answer."},"mode":{"type":"string","enum":["chat","subagent"],"default":"chat","description":"chat: it stays, for more messages. subagent: it closes after its one job."},"cwd":{"type":"string","description":"Its working directory, inside the workspace. Default: yours."},"isolation":{"type":"string","enum":["worktree"],"description":"worktree: it works on a git branch of its own, from your last commit. Its answer names the branch."},"branch":{"type":"string","description":"Another helper''s, to work in its files, as for a review."},"budget_override":{"description":"Tighter limits for it and its own helpers together.","type":"object","properties":{"max_tokens":{"type":"integer","minimum":0},"max_cost_usd":{"type":"number","minimum":0},"max_wall_seconds":{"type":"number","minimum":0},"max_spawn_depth":{"type":"integer","minimum":0},"max_sessions":{"type":"integer","minimum":1},"max_hops":{"type":"integer","minimum":0}}}},"required":["agent"]}}],"model":null,"engine":"openai","max_iterations":500}');
INSERT INTO "profiles" VALUES('e0991b93a1b177494753bba3b7be5ee3','{"system":"Manage.\n\nAgents that agent_spawn can start:\n- lead\n- manager\n- deployer\n- solo","tools":[{"name":"agent_spawn","description":"Start an agent as your helper, in a session of its own. It sees nothing of your conversation.","parameters":{"type":"object","properties":{"agent":{"type":"string","description":"One of the agents that your instructions list."},"instance_name":{"type":"string","maxLength":64,"pattern":"^\\w[\\w.-]*\\Z","description":"A short name to address it by."},"initial_message":{"anyOf":[{"type":"string"},{"type":"object","properties":{"message":{"type":"string"},"async_inform":{"description":"true: return at once, and the answer comes later as a message, which wakes you if you have ended your turn. false (default): wait here for the answer.","type":"boolean","default":false},"full_steps":{"description":"Get the agent''s texts and tool calls along with its final answer. It has no effect on mid-run replies.","type":"boolean","default":false},"output_schema":{"description":"A JSON schema that the final answer must fit.","type":"string"}},"required":["message"]}],"description":"Its job, with all that it needs to know. Plain text waits for the answer."},"mode":{"type":"string","enum":["chat","subagent"],"default":"chat","description":"chat: it stays, for more messages. subagent: it closes after its one job."},"cwd":{"type":"string","description":"Its working directory, inside the workspace. Default: yours."},"isolation":{"type":"string","enum":["worktree"],"description":"worktree: it works on a git branch of its own, from your last commit. Its answer names the branch."},"branch":{"type":"string","description":"Another helper''s, to work in its files, as for a review."},"budget_override":{"description":"Tighter limits for it and its own helpers together.","type":"object","properties":{"max_tokens":{"type":"integer","minimum":0},"max_cost_usd":{"type":"number","minimum":0},"max_wall_seconds":{"type":"number","minimum":0},"max_spawn_depth":{"type":"integer","minimum":0},"max_sessions":{"type":"integer","minimum":1},"max_hops":{"type":"integer","minimum":0}}}},"required":["agent"]}}],"model":null,"engine":"openai","max_iterations":500}');
INSERT INTO "profiles" VALUES('5fac5c656a9c777c7e18edb3984d98ee','{"system":"Deploy.","tools":[{"name":"deploy","description":"Deploy.","parameters":{"type":"object","properties":{}}}],"model":null,"engine":"openai","max_iterations":500}');
CREATE TABLE requests (
    id TEXT PRIMARY KEY,
    session_id TEXT NOT NULL,
    sender_id TEXT,
    trace_id TEXT NOT NULL,
    budget_id TEXT NOT NULL,
    hops BIGINT NOT NULL,
    followup BOOLEAN NOT NULL,
    full_steps BOOLEAN NOT NULL,
    position BIGINT NOT NULL,
    state TEXT NOT NULL,
    served BOOLEAN NOT NULL,
    owed_mid_run BOOLEAN NOT NULL,
    read_seq BIGINT,
    reply_id TEXT,
    reply_kind TEXT,
    note TEXT,
    held_at DOUBLE PRECISION,
    settled_at DOUBLE PRECISION,
    output_schema TEXT,
    retries BIGINT NOT NULL
) WITHOUT ROWID;
INSERT INTO "requests" VALUES('req_6643eb2dbaccc06fe1d19','ses_6643eb2dbab785bb05c12',NULL,'trc_6643eb2dbacc964431776','bud_6643eb2dbaca2708e53c2',0,0,0,2,'answered',0,0,4,'msg_6643eb2dbfd1800cf17e8','final',NULL,NULL,1.79907031177525663376e+09,NULL,0);
INSERT INTO "requests" VALUES('req_6643eb2dc0295940d83a8','ses_6643eb2dc005b43a3c262',NULL,'trc_6643eb2dc0293cefca8db','bud_6643eb2dc0283a6adfe68',0,0,0,2,'held',0,0,4,'msg_6643eb2dc1691053f4df4','interim',NULL,1.7990703117819054126e+09,NULL,NULL,0);
INSERT INTO "requests" VALUES('req_6643eb2dc0d1cad63841c','ses_6643eb2dc0cdfa8bbfa78','ses_6643eb2dc005b43a3c262','trc_6643eb2dc0293cefca8db','bud_6643eb2dc0283a6adfe68',1,0,0,2,'read',1,0,4,NULL,NULL,NULL,NULL,NULL,NULL,0);
INSERT INTO "requests" VALUES('req_6643eb2dc3dd7dd0e9132','ses_6643eb2dc3d958c8e8178','ses_6643eb2dc0cdfa8bbfa78','trc_6643eb2dc0293cefca8db','bud_6643eb2dc0283a6adfe68',2,0,0,2,'read',1,0,4,NULL,NULL,NULL,NULL,NULL,NULL,0);
CREATE TABLE runs (
    id TEXT PRIMARY KEY,
    session_id TEXT NOT NULL,
    trace_id TEXT NOT NULL,
    created_at DOUBLE PRECISION NOT NULL,
    finished_at DOUBLE PRECISION,
    outcome TEXT,
    steps BIGINT NOT NULL,
    tokens BIGINT NOT NULL,
    cost_usd DOUBLE PRECISION NOT NULL,
    unpriced_tokens BIGINT NOT NULL
) WITHOUT ROWID;
INSERT INTO "runs" VALUES('run_6643eb2dbad42b46a6256','ses_6643eb2dbab785bb05c12','trc_6643eb2dbacc964431776',1.79907031175459527971e+09,1.79907031177525663376e+09,'completed',1,10,0.0,0);
INSERT INTO "runs" VALUES('run_6643eb2dc02c271e0a899','ses_6643eb2dc005b43a3c262','trc_6643eb2dc0293cefca8db',1799070311.77634,1.7990703117819054126e+09,'completed',2,20,0.0,0);
INSERT INTO "runs" VALUES('run_6643eb2dc0d46a4c594b1','ses_6643eb2dc0cdfa8bbfa78','trc_6643eb2dc0293cefca8db',1.79907031177953839308e+09,NULL,NULL,0,0,0.0,0);
INSERT INTO "runs" VALUES('run_6643eb2dc3dfd7de6d329','ses_6643eb2dc3d958c8e8178','trc_6643eb2dc0293cefca8db',1.7990703117920103073e+09,NULL,NULL,0,0,0.0,0);
CREATE TABLE sessions (
    id TEXT PRIMARY KEY,
    agent TEXT NOT NULL,
    instance_name TEXT,
    parent_id TEXT,
    root_id TEXT NOT NULL,
    depth BIGINT NOT NULL,
    mode TEXT NOT NULL,
    wake_on TEXT NOT NULL,
    cwd TEXT NOT NULL,
    model TEXT,
    profile_id TEXT NOT NULL,
    budget_ids TEXT NOT NULL,
    lineage TEXT NOT NULL,
    worktree TEXT,
    isolated BOOLEAN NOT NULL,
    created_at DOUBLE PRECISION NOT NULL,
    job_id TEXT,
    closed BOOLEAN NOT NULL,
    unread BIGINT NOT NULL,
    tokens BIGINT NOT NULL,
    cost_usd DOUBLE PRECISION NOT NULL,
    unpriced_tokens BIGINT NOT NULL,
    run TEXT,
    last_text TEXT,
    report TEXT
) WITHOUT ROWID;
INSERT INTO "sessions" VALUES('ses_6643eb2dbab785bb05c12','solo',NULL,NULL,'ses_6643eb2dbab785bb05c12',0,'chat','any','"."',NULL,'6e4272aed3d0631411a3d194188dc68d','[]','{"solo":null}',NULL,0,1.79907031175459527971e+09,NULL,0,0,10,0.0,0,NULL,'{"seq":5,"run_id":"run_6643eb2dbad42b46a6256","heard_by":[null]}',NULL);
INSERT INTO "sessions" VALUES('ses_6643eb2dc005b43a3c262','lead',NULL,NULL,'ses_6643eb2dc005b43a3c262',0,'chat','any','"."',NULL,'487ba9f572860d1f522cc1879d50f9e3','[]','{"lead":null}',NULL,0,1799070311.77634,NULL,0,0,20,0.0,0,NULL,'{"seq":8,"run_id":"run_6643eb2dc02c271e0a899","heard_by":[null]}',NULL);
INSERT INTO "sessions" VALUES('ses_6643eb2dc0cdfa8bbfa78','manager',NULL,'ses_6643eb2dc005b43a3c262','ses_6643eb2dc005b43a3c262',1,'chat','any','"."',NULL,'e0991b93a1b177494753bba3b7be5ee3','[]','{"lead":null,"manager":null}',NULL,0,1.79907031177953839308e+09,NULL,0,0,10,0.0,0,'{"id":"run_6643eb2dc0d46a4c594b1","trace_id":"trc_6643eb2dc0293cefca8db","budget_id":"bud_6643eb2dc0283a6adfe68","not_before":1799070311.7795384,"active_at":1799070311.7865617,"epoch":1,"hops":1,"steps":1,"step_seq":5,"tokens":10,"cost_usd":0.0}',NULL,NULL);
INSERT INTO "sessions" VALUES('ses_6643eb2dc3d958c8e8178','deployer',NULL,'ses_6643eb2dc0cdfa8bbfa78','ses_6643eb2dc005b43a3c262',2,'chat','any','"."',NULL,'5fac5c656a9c777c7e18edb3984d98ee','[]','{"lead":null,"manager":null,"deployer":null}',NULL,0,1.7990703117920103073e+09,NULL,0,0,10,0.0,0,'{"id":"run_6643eb2dc3dfd7de6d329","trace_id":"trc_6643eb2dc0293cefca8db","budget_id":"bud_6643eb2dc0283a6adfe68","not_before":1799070311.7920103,"active_at":1799070311.7956393,"epoch":1,"asking":{"5.0":"apr_6643eb2dc799f58f88876"},"hops":2,"steps":1,"step_seq":5,"tokens":10,"cost_usd":0.0}',NULL,NULL);
CREATE TABLE waits (
    request_id TEXT NOT NULL,
    session_id TEXT NOT NULL,
    helper_id TEXT NOT NULL,
    owners TEXT NOT NULL,
    call_id TEXT,
    deadline DOUBLE PRECISION,
    settled_by TEXT,
    PRIMARY KEY (session_id, request_id)
) WITHOUT ROWID;
INSERT INTO "waits" VALUES('req_6643eb2dc0d1cad63841c','ses_6643eb2dc005b43a3c262','ses_6643eb2dc0cdfa8bbfa78','["req_6643eb2dc0295940d83a8"]',NULL,NULL,NULL);
INSERT INTO "waits" VALUES('req_6643eb2dc3dd7dd0e9132','ses_6643eb2dc0cdfa8bbfa78','ses_6643eb2dc3d958c8e8178','["req_6643eb2dc0d1cad63841c"]','5.0',NULL,NULL);
CREATE INDEX sessions_by_parent ON sessions (parent_id, id) WHERE parent_id IS NOT NULL;
CREATE INDEX sessions_by_name ON sessions (root_id, (coalesce(instance_name, agent)));
CREATE UNIQUE INDEX one_unfinished_run ON runs (session_id) WHERE finished_at IS NULL;
CREATE INDEX runs_by_trace ON runs (trace_id);
CREATE INDEX mail_by_session ON mail (session_id, position) WHERE session_id IS NOT NULL;
CREATE INDEX unread_mail ON mail (session_id, state, position) WHERE state = 'queued';
CREATE INDEX mail_by_trace ON mail (trace_id, id);
CREATE INDEX open_requests ON requests (session_id, position) WHERE settled_at IS NULL;
CREATE INDEX pending_approvals ON approvals (id) WHERE state = 'pending';
CREATE INDEX unused_approvals ON approvals (session_id) WHERE NOT used;
COMMIT;
