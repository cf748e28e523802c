-- The database of in_flight.py, as version 0.2.0 wrote it, with these migrations:
-- a83dada707f67a8e2756599539ec82933b8926a0d501322e5437524b0d128078 0001_initial.sql
-- ad1a42f9cb509b49f786437da7d7e454b41afbe54dae3845b2f4aa1ba275ff29 0002_tasks_and_daemons.sql
-- 74560e54d39be6c29c771c122866171dd35c4879ae1bdac257b874b4862a214e 0003_memory.sql
-- c69784167f69bcf2faadb8fc2d9436473fa2412a2050b814c39f143abd2fd5ee 0004_webhooks.sql
-- fcd33e76656b82d0d996222ef6c201bf8bb8c61b7e29e62fb620fca5945f8e2f 0005_overview.sql
-- da8e913a5f3f6690b3106fcadac48ea2c53304c4e17cf6135fd56644496097cf 0006_people.sql
-- 149d7c9a62e9478ad09ba12239fa88cce1b6a51a48817edaf88c6641003af488 0007_tethers.sql
-- 8875225eeafd15a6dcb8cf4ee88496dd5bbfa922700b14dcf4644eeb1b87f893 0008_followups.sql
BEGIN TRANSACTION;
CREATE TABLE "approvals" (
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
    expires_at DOUBLE PRECISION,
    state TEXT NOT NULL,
    reason TEXT,
    decided_at DOUBLE PRECISION,
    used BOOLEAN NOT NULL,
    kind TEXT NOT NULL
, owner TEXT, decided_by TEXT);
INSERT INTO "approvals" VALUES('apr_6644017f93fa6c10651c6','ses_6644017f9286446fb2a08','deployer','ses_6644017f905e3885f454f','trc_6644017f9067a33c80416','5.0','"deploy"','"{}"','"{}"','"the rule `deploy` asks first"','["deploy"]',1.79907630315912961957e+09,1.79916270315912961959e+09,'pending',NULL,NULL,0,'approval',NULL,NULL);
INSERT INTO "approvals" VALUES('apr_6644017f952b58d6da3fe','ses_6644017f945bea9508416','asker','ses_6644017f945bea9508416','trc_6644017f94661c6dd2d59','5.0','"ask_user"','"Which colour?"','""','""','[]',1.79907630316407775878e+09,NULL,'pending',NULL,NULL,1,'question',NULL,NULL);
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
INSERT INTO "budgets" VALUES('bud_6644017f8935581aa972f','trace','{"max_tokens":500000000,"max_wall_seconds":86400.0,"max_spawn_depth":8,"max_sessions":2000,"max_hops":200}',0,1,110,0.0,2.54344940185546875e-02,1.79907630314203548435e+09);
INSERT INTO "budgets" VALUES('bud_6644017f90663d7d5dfea','trace','{"max_tokens":500000000,"max_wall_seconds":86400.0,"max_spawn_depth":8,"max_sessions":2000,"max_hops":200}',0,3,40,0.0,1.779842376708984375e-02,1.79907630322387123104e+09);
INSERT INTO "budgets" VALUES('bud_6644017f9464aa908f1f2','trace','{"max_tokens":500000000,"max_wall_seconds":86400.0,"max_spawn_depth":8,"max_sessions":2000,"max_hops":200}',0,1,10,0.0,9.706020355224609375e-04,1.79907630316345524788e+09);
INSERT INTO "budgets" VALUES('bud_6644017f959281277de40','trace','{"max_tokens":500000000,"max_wall_seconds":86400.0,"max_spawn_depth":8,"max_sessions":2000,"max_hops":200}',0,1,20,0.0,2.6149749755859375e-03,1.79907630316920757289e+09);
INSERT INTO "budgets" VALUES('bud_6644017fa0318a4ea0589','trace','{"max_tokens":500000000,"max_wall_seconds":86400.0,"max_spawn_depth":8,"max_sessions":2000,"max_hops":200}',0,1,10,0.0,1.237964630126953125e-02,1.79907630322427940366e+09);
INSERT INTO "budgets" VALUES('day_2027-01-04','day','{}',0,1,190,0.0,0.0,0.0);
INSERT INTO "budgets" VALUES('day_2027-01-04_alice','token','{}',0,1,10,0.0,0.0,0.0);
CREATE TABLE grants (
    rule TEXT PRIMARY KEY
);
CREATE TABLE idempotency_keys (
    id TEXT PRIMARY KEY,
    fingerprint TEXT NOT NULL,
    request_id TEXT NOT NULL
) WITHOUT ROWID;
INSERT INTO "idempotency_keys" VALUES('074cdde4132a64f0abe703cfd21858a21d525ae944a8c11ad975fada0ae5a7ff','f0f1abe15954f53c3e7f78c32a0ac3c5141fa5e15fb150900bd7c8306f1e0b30','req_6644017f9593b8bd02cc4');
INSERT INTO "idempotency_keys" VALUES('3d0941964aa3ebdcb00ccef58b1bb399f9f898465e9886d5aec7f31090a0fb30','5e11fd5a32b2927161e83bfe7d779d541efcc17f894285306bc1834ac72e0dd0','req_6644017f8939e4e1b820f');
INSERT INTO "idempotency_keys" VALUES('alice/467f6325e44a77a08a6b1e04ef73198d45613d3e4f1c8c035c22a4e992eba38e','bbe3df9e0ac6be636f8ccfc4f6be0579b0ca149fd3c956a9f32bee51ed61e601','req_6644017fa0374d77cb3c6');
INSERT INTO "idempotency_keys" VALUES('e3456bc1f4d270f4a97933758645fdc21e39642b31ca343c1818f7972ac27906','142c19b9009cc5a3ee26dfea22d44949d82d0fd454e25a06050e9fcd24f9e2a1','req_6644017f9067db40d080f');
CREATE TABLE images (
    id TEXT PRIMARY KEY,
    data TEXT NOT NULL
, stored_at DOUBLE PRECISION NOT NULL DEFAULT 0);
CREATE TABLE log (
    session_id TEXT NOT NULL,
    seq BIGINT NOT NULL,
    is_turn BOOLEAN NOT NULL,
    body TEXT NOT NULL,
    PRIMARY KEY (session_id, seq)
);
INSERT INTO "log" VALUES('ses_6644017f87e605a5818c2',1,0,'{"type":"session.created","session_id":"ses_6644017f87e605a5818c2","seq":1,"at":1799076303.1096694,"agent":"watcher"}');
INSERT INTO "log" VALUES('ses_6644017f87e605a5818c2',2,0,'{"type":"tick.scheduled","session_id":"ses_6644017f87e605a5818c2","seq":2,"at":1799076303.1096694,"due_at":1799079903.1096694}');
INSERT INTO "log" VALUES('ses_6644017f8923d627ebb98',1,0,'{"type":"session.created","session_id":"ses_6644017f8923d627ebb98","seq":1,"at":1799076303.1147974,"agent":"reader"}');
INSERT INTO "log" VALUES('ses_6644017f8923d627ebb98',2,0,'{"type":"mail.queued","session_id":"ses_6644017f8923d627ebb98","seq":2,"at":1799076303.1147974,"mail_id":"req_6644017f8939e4e1b820f","kind":"request","preview":"Read the book.","state":"queued","by":"admin"}');
INSERT INTO "log" VALUES('ses_6644017f8923d627ebb98',3,0,'{"type":"run.started","session_id":"ses_6644017f8923d627ebb98","seq":3,"at":1799076303.1147974,"run_id":"run_6644017f8944f43b04101","trace_id":"trc_6644017f893999ab9cfb6"}');
INSERT INTO "log" VALUES('ses_6644017f8923d627ebb98',4,1,'{"type":"mail.read","session_id":"ses_6644017f8923d627ebb98","seq":4,"at":1799076303.1147974,"mail_id":"req_6644017f8939e4e1b820f","content":"Read the book."}');
INSERT INTO "log" VALUES('ses_6644017f8923d627ebb98',5,1,'{"type":"chat.iteration","session_id":"ses_6644017f8923d627ebb98","seq":5,"at":1799076303.1228426,"model":"scripted:model","usage":{"input_tokens":9,"output_tokens":1,"cost_usd":0.0},"tool_calls":[{"id":"5.0","provider_id":"call_1_0","name":"page","arguments":"{\"number\": 0}"}]}');
INSERT INTO "log" VALUES('ses_6644017f8923d627ebb98',6,1,'{"type":"tool.result","session_id":"ses_6644017f8923d627ebb98","seq":6,"at":1799076303.1259842,"call_id":"5.0","content":"Page 0: words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words "}');
INSERT INTO "log" VALUES('ses_6644017f8923d627ebb98',7,1,'{"type":"chat.iteration","session_id":"ses_6644017f8923d627ebb98","seq":7,"at":1799076303.1273646,"model":"scripted:model","usage":{"input_tokens":9,"output_tokens":1,"cost_usd":0.0},"tool_calls":[{"id":"7.0","provider_id":"call_2_0","name":"page","arguments":"{\"number\": 1}"}]}');
INSERT INTO "log" VALUES('ses_6644017f8923d627ebb98',8,1,'{"type":"tool.result","session_id":"ses_6644017f8923d627ebb98","seq":8,"at":1799076303.1279755,"call_id":"7.0","content":"Page 1: words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words "}');
INSERT INTO "log" VALUES('ses_6644017f8923d627ebb98',9,1,'{"type":"chat.iteration","session_id":"ses_6644017f8923d627ebb98","seq":9,"at":1799076303.1289809,"model":"scripted:model","usage":{"input_tokens":9,"output_tokens":1,"cost_usd":0.0},"tool_calls":[{"id":"9.0","provider_id":"call_3_0","name":"page","arguments":"{\"number\": 2}"}]}');
INSERT INTO "log" VALUES('ses_6644017f8923d627ebb98',10,1,'{"type":"tool.result","session_id":"ses_6644017f8923d627ebb98","seq":10,"at":1799076303.1294813,"call_id":"9.0","content":"Page 2: words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words "}');
INSERT INTO "log" VALUES('ses_6644017f8923d627ebb98',11,1,'{"type":"chat.iteration","session_id":"ses_6644017f8923d627ebb98","seq":11,"at":1799076303.1306334,"model":"scripted:model","usage":{"input_tokens":9,"output_tokens":1,"cost_usd":0.0},"tool_calls":[{"id":"11.0","provider_id":"call_4_0","name":"page","arguments":"{\"number\": 3}"}]}');
INSERT INTO "log" VALUES('ses_6644017f8923d627ebb98',12,1,'{"type":"tool.result","session_id":"ses_6644017f8923d627ebb98","seq":12,"at":1799076303.131151,"call_id":"11.0","content":"Page 3: words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words "}');
INSERT INTO "log" VALUES('ses_6644017f8923d627ebb98',13,1,'{"type":"chat.iteration","session_id":"ses_6644017f8923d627ebb98","seq":13,"at":1799076303.132032,"model":"scripted:model","usage":{"input_tokens":9,"output_tokens":1,"cost_usd":0.0},"tool_calls":[{"id":"13.0","provider_id":"call_5_0","name":"page","arguments":"{\"number\": 4}"}]}');
INSERT INTO "log" VALUES('ses_6644017f8923d627ebb98',14,1,'{"type":"tool.result","session_id":"ses_6644017f8923d627ebb98","seq":14,"at":1799076303.1324797,"call_id":"13.0","content":"Page 4: words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words "}');
INSERT INTO "log" VALUES('ses_6644017f8923d627ebb98',15,1,'{"type":"chat.iteration","session_id":"ses_6644017f8923d627ebb98","seq":15,"at":1799076303.1334314,"model":"scripted:model","usage":{"input_tokens":9,"output_tokens":1,"cost_usd":0.0},"tool_calls":[{"id":"15.0","provider_id":"call_6_0","name":"page","arguments":"{\"number\": 5}"}]}');
INSERT INTO "log" VALUES('ses_6644017f8923d627ebb98',16,1,'{"type":"tool.result","session_id":"ses_6644017f8923d627ebb98","seq":16,"at":1799076303.133879,"call_id":"15.0","content":"Page 5: words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words "}');
INSERT INTO "log" VALUES('ses_6644017f8923d627ebb98',17,0,'{"type":"context.compacted","session_id":"ses_6644017f8923d627ebb98","seq":17,"at":1799076303.1361287,"summary":"The early pages were dull.","restated":[4],"kept_from":15,"model":"scripted:model","usage":{"input_tokens":9,"output_tokens":1,"cost_usd":0.0}}');
INSERT INTO "log" VALUES('ses_6644017f8923d627ebb98',18,1,'{"type":"chat.iteration","session_id":"ses_6644017f8923d627ebb98","seq":18,"at":1799076303.137684,"model":"scripted:model","usage":{"input_tokens":9,"output_tokens":1,"cost_usd":0.0},"tool_calls":[{"id":"18.0","provider_id":"call_8_0","name":"page","arguments":"{\"number\": 6}"}]}');
INSERT INTO "log" VALUES('ses_6644017f8923d627ebb98',19,1,'{"type":"tool.result","session_id":"ses_6644017f8923d627ebb98","seq":19,"at":1799076303.1382265,"call_id":"18.0","content":"Page 6: words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words "}');
INSERT INTO "log" VALUES('ses_6644017f8923d627ebb98',20,1,'{"type":"chat.iteration","session_id":"ses_6644017f8923d627ebb98","seq":20,"at":1799076303.1389666,"model":"scripted:model","usage":{"input_tokens":9,"output_tokens":1,"cost_usd":0.0},"tool_calls":[{"id":"20.0","provider_id":"call_9_0","name":"page","arguments":"{\"number\": 7}"}]}');
INSERT INTO "log" VALUES('ses_6644017f8923d627ebb98',21,1,'{"type":"tool.result","session_id":"ses_6644017f8923d627ebb98","seq":21,"at":1799076303.1394176,"call_id":"20.0","content":"Page 7: words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words words "}');
INSERT INTO "log" VALUES('ses_6644017f8923d627ebb98',22,1,'{"type":"chat.iteration","session_id":"ses_6644017f8923d627ebb98","seq":22,"at":1799076303.140129,"model":"scripted:model","usage":{"input_tokens":9,"output_tokens":1,"cost_usd":0.0},"tool_calls":[{"id":"22.0","provider_id":"call_10_0","name":"memory_write","arguments":"{\"scope\": \"project\", \"content\": \"Releases need the VPN.\"}"}]}');
INSERT INTO "log" VALUES('ses_6644017f8923d627ebb98',23,1,'{"type":"tool.result","session_id":"ses_6644017f8923d627ebb98","seq":23,"at":1799076303.1407719,"call_id":"22.0","content":"Saved as mem_6644017f8f871a14da627."}');
INSERT INTO "log" VALUES('ses_6644017f8923d627ebb98',24,1,'{"type":"chat.iteration","session_id":"ses_6644017f8923d627ebb98","seq":24,"at":1799076303.1420355,"model":"scripted:model","usage":{"input_tokens":9,"output_tokens":1,"cost_usd":0.0},"text":"Read."}');
INSERT INTO "log" VALUES('ses_6644017f8923d627ebb98',25,0,'{"type":"run.finished","session_id":"ses_6644017f8923d627ebb98","seq":25,"at":1799076303.1420355,"run_id":"run_6644017f8944f43b04101","outcome":"completed"}');
INSERT INTO "log" VALUES('ses_6644017f8923d627ebb98',26,0,'{"type":"request.updated","session_id":"ses_6644017f8923d627ebb98","seq":26,"at":1799076303.1420355,"request_id":"req_6644017f8939e4e1b820f","state":"answered","reply_id":"msg_6644017f8fdd7fc03f11e"}');
INSERT INTO "log" VALUES('ses_6644017f905e3885f454f',1,0,'{"type":"session.created","session_id":"ses_6644017f905e3885f454f","seq":1,"at":1799076303.1444092,"agent":"lead"}');
INSERT INTO "log" VALUES('ses_6644017f905e3885f454f',2,0,'{"type":"mail.queued","session_id":"ses_6644017f905e3885f454f","seq":2,"at":1799076303.1444092,"mail_id":"req_6644017f9067db40d080f","kind":"request","preview":"Release.","state":"queued","by":"admin"}');
INSERT INTO "log" VALUES('ses_6644017f905e3885f454f',3,0,'{"type":"run.started","session_id":"ses_6644017f905e3885f454f","seq":3,"at":1799076303.1444092,"run_id":"run_6644017f906ba6a99620b","trace_id":"trc_6644017f9067a33c80416"}');
INSERT INTO "log" VALUES('ses_6644017f905e3885f454f',4,1,'{"type":"mail.read","session_id":"ses_6644017f905e3885f454f","seq":4,"at":1799076303.1444092,"mail_id":"req_6644017f9067db40d080f","content":"Release."}');
INSERT INTO "log" VALUES('ses_6644017f905e3885f454f',5,1,'{"type":"chat.iteration","session_id":"ses_6644017f905e3885f454f","seq":5,"at":1799076303.1466262,"model":"scripted:model","usage":{"input_tokens":9,"output_tokens":1,"cost_usd":0.0},"tool_calls":[{"id":"5.0","provider_id":"call_12_0","name":"agent_spawn","arguments":"{\"agent\": \"manager\", \"initial_message\": {\"message\": \"Manage it.\", \"async_inform\": true}}"}]}');
INSERT INTO "log" VALUES('ses_6644017f905e3885f454f',6,0,'{"type":"session.spawned","session_id":"ses_6644017f905e3885f454f","seq":6,"at":1799076303.148064,"child_id":"ses_6644017f91432639e9c10"}');
INSERT INTO "log" VALUES('ses_6644017f91432639e9c10',1,0,'{"type":"session.created","session_id":"ses_6644017f91432639e9c10","seq":1,"at":1799076303.148064,"agent":"manager","parent_id":"ses_6644017f905e3885f454f"}');
INSERT INTO "log" VALUES('ses_6644017f91432639e9c10',2,0,'{"type":"mail.queued","session_id":"ses_6644017f91432639e9c10","seq":2,"at":1799076303.148064,"mail_id":"req_6644017f914a1d2ab2e92","kind":"request","preview":"Manage it.","state":"queued","from_session_id":"ses_6644017f905e3885f454f","from_name":"lead"}');
INSERT INTO "log" VALUES('ses_6644017f905e3885f454f',7,1,'{"type":"tool.result","session_id":"ses_6644017f905e3885f454f","seq":7,"at":1799076303.148064,"call_id":"5.0","content":"Sent. The answer will come as a message (session: ses_6644017f91432639e9c10, request: req_6644017f914a1d2ab2e92). Go on with other work, or end your turn: the answer wakes you."}');
INSERT INTO "log" VALUES('ses_6644017f91432639e9c10',3,0,'{"type":"run.started","session_id":"ses_6644017f91432639e9c10","seq":3,"at":1799076303.148064,"run_id":"run_6644017f914ef418b7f61","trace_id":"trc_6644017f9067a33c80416"}');
INSERT INTO "log" VALUES('ses_6644017f91432639e9c10',4,1,'{"type":"mail.read","session_id":"ses_6644017f91432639e9c10","seq":4,"at":1799076303.148064,"mail_id":"req_6644017f914a1d2ab2e92","content":"[Message from lead (session: ses_6644017f905e3885f454f)]: Manage it."}');
INSERT INTO "log" VALUES('ses_6644017f905e3885f454f',8,1,'{"type":"chat.iteration","session_id":"ses_6644017f905e3885f454f","seq":8,"at":1799076303.1509879,"model":"scripted:model","usage":{"input_tokens":9,"output_tokens":1,"cost_usd":0.0},"text":"On it."}');
INSERT INTO "log" VALUES('ses_6644017f905e3885f454f',9,0,'{"type":"run.finished","session_id":"ses_6644017f905e3885f454f","seq":9,"at":1799076303.1509879,"run_id":"run_6644017f906ba6a99620b","outcome":"completed","waiting":true}');
INSERT INTO "log" VALUES('ses_6644017f905e3885f454f',10,0,'{"type":"request.updated","session_id":"ses_6644017f905e3885f454f","seq":10,"at":1799076303.1509879,"request_id":"req_6644017f9067db40d080f","state":"held","reply_id":"msg_6644017f9201774807312"}');
INSERT INTO "log" VALUES('ses_6644017f91432639e9c10',5,1,'{"type":"chat.iteration","session_id":"ses_6644017f91432639e9c10","seq":5,"at":1799076303.1524124,"model":"scripted:model","usage":{"input_tokens":9,"output_tokens":1,"cost_usd":0.0},"tool_calls":[{"id":"5.0","provider_id":"call_14_0","name":"agent_spawn","arguments":"{\"agent\": \"deployer\", \"initial_message\": \"Deploy it.\"}"}]}');
INSERT INTO "log" VALUES('ses_6644017f91432639e9c10',6,0,'{"type":"session.spawned","session_id":"ses_6644017f91432639e9c10","seq":6,"at":1799076303.1532376,"child_id":"ses_6644017f9286446fb2a08"}');
INSERT INTO "log" VALUES('ses_6644017f9286446fb2a08',1,0,'{"type":"session.created","session_id":"ses_6644017f9286446fb2a08","seq":1,"at":1799076303.1532376,"agent":"deployer","parent_id":"ses_6644017f91432639e9c10"}');
INSERT INTO "log" VALUES('ses_6644017f9286446fb2a08',2,0,'{"type":"mail.queued","session_id":"ses_6644017f9286446fb2a08","seq":2,"at":1799076303.1532376,"mail_id":"req_6644017f928c20ecb2bcb","kind":"request","preview":"Deploy it.","state":"queued","from_session_id":"ses_6644017f91432639e9c10","from_name":"manager"}');
INSERT INTO "log" VALUES('ses_6644017f9286446fb2a08',3,0,'{"type":"run.started","session_id":"ses_6644017f9286446fb2a08","seq":3,"at":1799076303.1532376,"run_id":"run_6644017f92910638f9893","trace_id":"trc_6644017f9067a33c80416"}');
INSERT INTO "log" VALUES('ses_6644017f9286446fb2a08',4,1,'{"type":"mail.read","session_id":"ses_6644017f9286446fb2a08","seq":4,"at":1799076303.1532376,"mail_id":"req_6644017f928c20ecb2bcb","content":"[Message from manager (session: ses_6644017f91432639e9c10)]: Deploy it."}');
INSERT INTO "log" VALUES('ses_6644017f9286446fb2a08',5,1,'{"type":"chat.iteration","session_id":"ses_6644017f9286446fb2a08","seq":5,"at":1799076303.1555424,"model":"scripted:model","usage":{"input_tokens":9,"output_tokens":1,"cost_usd":0.0},"tool_calls":[{"id":"5.0","provider_id":"call_15_0","name":"deploy","arguments":"{}"}]}');
INSERT INTO "log" VALUES('ses_6644017f9286446fb2a08',6,0,'{"type":"approval.requested","session_id":"ses_6644017f9286446fb2a08","seq":6,"at":1799076303.1592002,"approval_id":"apr_6644017f93fa6c10651c6","tool":"deploy","preview":"{}"}');
INSERT INTO "log" VALUES('ses_6644017f945bea9508416',1,0,'{"type":"session.created","session_id":"ses_6644017f945bea9508416","seq":1,"at":1799076303.160758,"agent":"asker"}');
INSERT INTO "log" VALUES('ses_6644017f945bea9508416',2,0,'{"type":"mail.queued","session_id":"ses_6644017f945bea9508416","seq":2,"at":1799076303.160758,"mail_id":"req_6644017f946630cd2912d","kind":"request","preview":"Paint it.","state":"queued","by":"admin"}');
INSERT INTO "log" VALUES('ses_6644017f945bea9508416',3,0,'{"type":"run.started","session_id":"ses_6644017f945bea9508416","seq":3,"at":1799076303.160758,"run_id":"run_6644017f946a5f163d21d","trace_id":"trc_6644017f94661c6dd2d59"}');
INSERT INTO "log" VALUES('ses_6644017f945bea9508416',4,1,'{"type":"mail.read","session_id":"ses_6644017f945bea9508416","seq":4,"at":1799076303.160758,"mail_id":"req_6644017f946630cd2912d","content":"Paint it."}');
INSERT INTO "log" VALUES('ses_6644017f945bea9508416',5,1,'{"type":"chat.iteration","session_id":"ses_6644017f945bea9508416","seq":5,"at":1799076303.1634552,"model":"scripted:model","usage":{"input_tokens":9,"output_tokens":1,"cost_usd":0.0},"tool_calls":[{"id":"5.0","provider_id":"call_16_0","name":"ask_user","arguments":"{\"question\": \"Which colour?\"}"}]}');
INSERT INTO "log" VALUES('ses_6644017f945bea9508416',6,0,'{"type":"approval.requested","session_id":"ses_6644017f945bea9508416","seq":6,"at":1799076303.1640778,"approval_id":"apr_6644017f952b58d6da3fe","tool":"ask_user","preview":"Which colour?","kind":"question"}');
INSERT INTO "log" VALUES('ses_6644017f945bea9508416',7,1,'{"type":"tool.result","session_id":"ses_6644017f945bea9508416","seq":7,"at":1799076303.1640778,"call_id":"5.0","content":"Asked. The answer will come as a message, and it wakes you if you have ended your turn."}');
INSERT INTO "log" VALUES('ses_6644017f945bea9508416',8,0,'{"type":"run.finished","session_id":"ses_6644017f945bea9508416","seq":8,"at":1799076303.164783,"run_id":"run_6644017f946a5f163d21d","outcome":"completed","waiting":true}');
INSERT INTO "log" VALUES('ses_6644017f945bea9508416',9,0,'{"type":"request.updated","session_id":"ses_6644017f945bea9508416","seq":9,"at":1799076303.164783,"request_id":"req_6644017f946630cd2912d","state":"held","reply_id":"msg_6644017f955d0086a03e9"}');
INSERT INTO "log" VALUES('ses_6644017f958c43c795721',1,0,'{"type":"session.created","session_id":"ses_6644017f958c43c795721","seq":1,"at":1799076303.1656275,"agent":"follower"}');
INSERT INTO "log" VALUES('ses_6644017f958c43c795721',2,0,'{"type":"mail.queued","session_id":"ses_6644017f958c43c795721","seq":2,"at":1799076303.1656275,"mail_id":"req_6644017f9593b8bd02cc4","kind":"request","preview":"Follow the painter.","state":"queued","by":"admin"}');
INSERT INTO "log" VALUES('ses_6644017f958c43c795721',3,0,'{"type":"run.started","session_id":"ses_6644017f958c43c795721","seq":3,"at":1799076303.1656275,"run_id":"run_6644017f95966f90c3aba","trace_id":"trc_6644017f95939cdb731ac"}');
INSERT INTO "log" VALUES('ses_6644017f958c43c795721',4,1,'{"type":"mail.read","session_id":"ses_6644017f958c43c795721","seq":4,"at":1799076303.1656275,"mail_id":"req_6644017f9593b8bd02cc4","content":"Follow the painter."}');
INSERT INTO "log" VALUES('ses_6644017f958c43c795721',5,1,'{"type":"chat.iteration","session_id":"ses_6644017f958c43c795721","seq":5,"at":1799076303.1673799,"model":"scripted:model","usage":{"input_tokens":9,"output_tokens":1,"cost_usd":0.0},"tool_calls":[{"id":"5.0","provider_id":"call_17_0","name":"task_subscribe","arguments":"{\"task_id\": \"ses_6644017f945bea9508416\"}"}]}');
INSERT INTO "log" VALUES('ses_6644017f958c43c795721',6,1,'{"type":"tool.result","session_id":"ses_6644017f958c43c795721","seq":6,"at":1799076303.1680617,"call_id":"5.0","content":"Subscribed. Its outcome comes as a message."}');
INSERT INTO "log" VALUES('ses_6644017f958c43c795721',7,1,'{"type":"chat.iteration","session_id":"ses_6644017f958c43c795721","seq":7,"at":1799076303.1692076,"model":"scripted:model","usage":{"input_tokens":9,"output_tokens":1,"cost_usd":0.0},"text":"Following."}');
INSERT INTO "log" VALUES('ses_6644017f958c43c795721',8,0,'{"type":"run.finished","session_id":"ses_6644017f958c43c795721","seq":8,"at":1799076303.1692076,"run_id":"run_6644017f95966f90c3aba","outcome":"completed"}');
INSERT INTO "log" VALUES('ses_6644017f958c43c795721',9,0,'{"type":"request.updated","session_id":"ses_6644017f958c43c795721","seq":9,"at":1799076303.1692076,"request_id":"req_6644017f9593b8bd02cc4","state":"answered","reply_id":"msg_6644017f96712deed4239"}');
INSERT INTO "log" VALUES('ses_6644017f9976edeb67c6c',1,0,'{"type":"session.created","session_id":"ses_6644017f9976edeb67c6c","seq":1,"at":1799076303.1816084,"agent":"sleeper"}');
INSERT INTO "log" VALUES('ses_6644017f9976edeb67c6c',2,0,'{"type":"mail.queued","session_id":"ses_6644017f9976edeb67c6c","seq":2,"at":1799076303.1816084,"mail_id":"req_6644017fa0374d77cb3c6","kind":"request","preview":"Rest.","state":"queued","by":"alice"}');
INSERT INTO "log" VALUES('ses_6644017f9976edeb67c6c',3,0,'{"type":"run.started","session_id":"ses_6644017f9976edeb67c6c","seq":3,"at":1799076303.1816084,"run_id":"run_6644017fa03db31e1f71a","trace_id":"trc_6644017fa0371143ea259"}');
INSERT INTO "log" VALUES('ses_6644017f9976edeb67c6c',4,1,'{"type":"mail.read","session_id":"ses_6644017f9976edeb67c6c","seq":4,"at":1799076303.1816084,"mail_id":"req_6644017fa0374d77cb3c6","content":"Rest."}');
INSERT INTO "log" VALUES('ses_6644017f9976edeb67c6c',5,1,'{"type":"chat.iteration","session_id":"ses_6644017f9976edeb67c6c","seq":5,"at":1799076303.2137003,"model":"scripted:model","usage":{"input_tokens":9,"output_tokens":1,"cost_usd":0.0},"tool_calls":[{"id":"5.0","provider_id":"call_19_0","name":"sleep","arguments":"{\"seconds\": 1800}"}]}');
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
, owner TEXT, sent_by TEXT);
INSERT INTO "mail" VALUES('req_6644017f8939e4e1b820f','request','ses_6644017f8923d627ebb98',NULL,NULL,NULL,'"Read the book."','trc_6644017f893999ab9cfb6','bud_6644017f8935581aa972f',0,1.79907630311479735376e+09,NULL,'[]',2,'read',0,0,1.79907630311479735376e+09,NULL,NULL,'admin');
INSERT INTO "mail" VALUES('msg_6644017f8fdd7fc03f11e','reply',NULL,'ses_6644017f8923d627ebb98','reader','reader','"Read."','trc_6644017f893999ab9cfb6','bud_6644017f8935581aa972f',0,1.79907630314203548435e+09,'final','["req_6644017f8939e4e1b820f"]',0,'read',0,0,NULL,NULL,NULL,NULL);
INSERT INTO "mail" VALUES('req_6644017f9067db40d080f','request','ses_6644017f905e3885f454f',NULL,NULL,NULL,'"Release."','trc_6644017f9067a33c80416','bud_6644017f90663d7d5dfea',0,1.79907630314440917965e+09,NULL,'[]',2,'read',0,0,1.79907630314440917965e+09,NULL,NULL,'admin');
INSERT INTO "mail" VALUES('req_6644017f914a1d2ab2e92','request','ses_6644017f91432639e9c10','ses_6644017f905e3885f454f','lead','lead','"Manage it."','trc_6644017f9067a33c80416','bud_6644017f90663d7d5dfea',1,1.7990763031480638981e+09,NULL,'[]',2,'read',0,0,1.7990763031480638981e+09,NULL,NULL,NULL);
INSERT INTO "mail" VALUES('msg_6644017f9201774807312','reply',NULL,'ses_6644017f905e3885f454f','lead','lead','"On it."','trc_6644017f9067a33c80416','bud_6644017f90663d7d5dfea',0,1.79907630315098786355e+09,'interim','["req_6644017f9067db40d080f"]',0,'read',0,0,NULL,NULL,NULL,NULL);
INSERT INTO "mail" VALUES('req_6644017f928c20ecb2bcb','request','ses_6644017f9286446fb2a08','ses_6644017f91432639e9c10','manager','manager','"Deploy it."','trc_6644017f9067a33c80416','bud_6644017f90663d7d5dfea',2,1.7990763031532375812e+09,NULL,'[]',2,'read',0,0,1.7990763031532375812e+09,NULL,NULL,NULL);
INSERT INTO "mail" VALUES('req_6644017f946630cd2912d','request','ses_6644017f945bea9508416',NULL,NULL,NULL,'"Paint it."','trc_6644017f94661c6dd2d59','bud_6644017f9464aa908f1f2',0,1.79907630316075801846e+09,NULL,'[]',2,'read',0,0,1.79907630316075801846e+09,NULL,NULL,'admin');
INSERT INTO "mail" VALUES('apr_6644017f952b58d6da3fe','request',NULL,'ses_6644017f945bea9508416','asker','asker','"Which colour?"','trc_6644017f94661c6dd2d59','bud_6644017f9464aa908f1f2',0,1.79907630316407775878e+09,NULL,'[]',0,'queued',0,0,NULL,NULL,NULL,NULL);
INSERT INTO "mail" VALUES('msg_6644017f955d0086a03e9','reply',NULL,'ses_6644017f945bea9508416','asker','asker','"I am waiting for a person''s answer to this question (apr_6644017f952b58d6da3fe):\nWhich colour?"','trc_6644017f94661c6dd2d59','bud_6644017f9464aa908f1f2',0,1.79907630316478300098e+09,'interim','["req_6644017f946630cd2912d"]',0,'read',0,0,NULL,NULL,NULL,NULL);
INSERT INTO "mail" VALUES('req_6644017f9593b8bd02cc4','request','ses_6644017f958c43c795721',NULL,NULL,NULL,'"Follow the painter."','trc_6644017f95939cdb731ac','bud_6644017f959281277de40',0,1.79907630316562747955e+09,NULL,'[]',2,'read',0,0,1.79907630316562747955e+09,NULL,NULL,'admin');
INSERT INTO "mail" VALUES('msg_6644017f96712deed4239','reply',NULL,'ses_6644017f958c43c795721','follower','follower','"Following."','trc_6644017f95939cdb731ac','bud_6644017f959281277de40',0,1.79907630316920757289e+09,'final','["req_6644017f9593b8bd02cc4"]',0,'read',0,0,NULL,NULL,NULL,NULL);
INSERT INTO "mail" VALUES('req_6644017fa0374d77cb3c6','request','ses_6644017f9976edeb67c6c',NULL,NULL,NULL,'"Rest."','trc_6644017fa0371143ea259','bud_6644017fa0318a4ea0589',0,1.79907630318160843851e+09,NULL,'[]',2,'read',0,0,1.79907630318160843851e+09,NULL,'alice','alice');
CREATE TABLE memories (
    id TEXT PRIMARY KEY,
    scope TEXT NOT NULL,
    agent TEXT,
    content TEXT NOT NULL,
    version BIGINT NOT NULL,
    author TEXT,
    session_id TEXT,
    created_at DOUBLE PRECISION NOT NULL,
    updated_at DOUBLE PRECISION NOT NULL,
    shelf TEXT NOT NULL,
    fingerprint TEXT NOT NULL,
    index_format BIGINT NOT NULL,
    terms TEXT NOT NULL
, owner TEXT);
INSERT INTO "memories" VALUES('mem_6644017f8f871a14da627','project',NULL,'"Releases need the VPN."',1,'reader','ses_6644017f8923d627ebb98',1.79907630314077186589e+09,1.79907630314077186589e+09,'project','be0f2a2de62652159027c636ed6a325f',1,'releas need the vpn',NULL);
CREATE TABLE memory_postings (
    shelf TEXT NOT NULL,
    term TEXT NOT NULL,
    version BIGINT NOT NULL,
    uses BIGINT NOT NULL,
    length BIGINT NOT NULL,
    PRIMARY KEY (shelf, term, version)
) WITHOUT ROWID;
INSERT INTO "memory_postings" VALUES('project','need',1,1,4);
INSERT INTO "memory_postings" VALUES('project','releas',1,1,4);
INSERT INTO "memory_postings" VALUES('project','the',1,1,4);
INSERT INTO "memory_postings" VALUES('project','vpn',1,1,4);
CREATE TABLE memory_shelves (
    id TEXT PRIMARY KEY,
    revision BIGINT NOT NULL,
    entries BIGINT NOT NULL,
    length BIGINT NOT NULL
, owner TEXT) WITHOUT ROWID;
INSERT INTO "memory_shelves" VALUES('project',1,1,4,NULL);
CREATE TABLE memory_terms (
    shelf TEXT NOT NULL,
    term TEXT NOT NULL,
    entries BIGINT NOT NULL,
    PRIMARY KEY (shelf, term)
) WITHOUT ROWID;
INSERT INTO "memory_terms" VALUES('project','need',1);
INSERT INTO "memory_terms" VALUES('project','releas',1);
INSERT INTO "memory_terms" VALUES('project','the',1);
INSERT INTO "memory_terms" VALUES('project','vpn',1);
CREATE TABLE migrations (version BIGINT PRIMARY KEY);
INSERT INTO "migrations" VALUES(1);
INSERT INTO "migrations" VALUES(2);
INSERT INTO "migrations" VALUES(3);
INSERT INTO "migrations" VALUES(4);
INSERT INTO "migrations" VALUES(5);
INSERT INTO "migrations" VALUES(6);
INSERT INTO "migrations" VALUES(7);
INSERT INTO "migrations" VALUES(8);
CREATE TABLE outbox (
    id TEXT PRIMARY KEY,
    endpoint TEXT NOT NULL,
    body TEXT NOT NULL,
    due_at DOUBLE PRECISION NOT NULL,
    failures BIGINT NOT NULL
);
INSERT INTO "outbox" VALUES('ntf_6644017f9535332cb4f5f','9fa4f984faba74cc95b45ccfb34513b1','{"type":"question.waiting","timestamp":"2027-01-04T15:25:03.164Z","data":{"session_id":"ses_6644017f945bea9508416","agent":"asker","mode":"task","approval_id":"apr_6644017f952b58d6da3fe","trace_id":"trc_6644017f94661c6dd2d59","text":"Which colour?","truncated":false}}',1.79907630316407775878e+09,0);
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
INSERT INTO "profiles" VALUES('7e8a669a6e71878dd7b1d71184e91f2b','{"system":"","tools":[],"model":null,"engine":"openai","max_iterations":500}');
INSERT INTO "profiles" VALUES('65a7e553a9586d1684970e794d19fce9','{"system":"","tools":[{"name":"memory_write","description":"Save a note for later sessions: one lasting fact, preference or lesson that is clear by itself. No secrets.","parameters":{"type":"object","properties":{"scope":{"type":"string","enum":["agent","project"],"description":"agent: only for your own later sessions. project: for all agents."},"content":{"type":"string","description":"Up to 2,000 characters."}},"required":["scope","content"]}},{"name":"tool_search","description":"Find and load more tools. Those that match best can be called from your next step on. There are 1 to find: page.","parameters":{"type":"object","properties":{"query":{"type":"string","description":"A few words on one thing to do, or exact tool names."}},"required":["query"]}}],"model":null,"engine":"openai","max_iterations":500,"deferred":[]}');
INSERT INTO "profiles" VALUES('29952f8d3e5713c9055daf69fa8bc165','{"system":"","tools":[{"name":"memory_write","description":"Save a note for later sessions: one lasting fact, preference or lesson that is clear by itself. No secrets.","parameters":{"type":"object","properties":{"scope":{"type":"string","enum":["agent","project"],"description":"agent: only for your own later sessions. project: for all agents."},"content":{"type":"string","description":"Up to 2,000 characters."}},"required":["scope","content"]}},{"name":"tool_search","description":"Find and load more tools. Those that match best can be called from your next step on. There are 1 to find: page.","parameters":{"type":"object","properties":{"query":{"type":"string","description":"A few words on one thing to do, or exact tool names."}},"required":["query"]}},{"name":"page","description":"Read a page.","parameters":{"type":"object","properties":{"number":{"type":"integer"}},"required":["number"]}}],"model":null,"engine":"openai","max_iterations":500,"deferred":[],"loaded":1}');
INSERT INTO "profiles" VALUES('6a7a908667df26e974b67835a1c0e401','{"system":"Agents that agent_spawn can start:\n- lead\n- manager\n- deployer\n- asker\n- follower\n- sleeper\n- watcher\n- reader","tools":[{"name":"agent_spawn","description":"Start an agent as your helper, in a session of its own. It sees nothing of your conversation.","parameters":{"type":"object","properties":{"agent":{"type":"string","description":"One of the agents that your instructions list."},"instance_name":{"type":"string","maxLength":64,"pattern":"^\\w[\\w.-]*\\Z","description":"A short name to address it by."},"initial_message":{"anyOf":[{"type":"string"},{"type":"object","properties":{"message":{"type":"string"},"async_inform":{"description":"true: return at once, and the answer comes later as a message, which wakes you if you have ended your turn. false (default): wait here for the answer.","type":"boolean","default":false},"full_steps":{"description":"Get the agent''s texts and tool calls along with its final answer. It has no effect on mid-run replies.","type":"boolean","default":false},"output_schema":{"description":"A JSON schema that the final answer must fit.","type":"string"}},"required":["message"]}],"description":"Its job, with all that it needs to know. Plain text waits for the answer."},"mode":{"type":"string","enum":["chat","subagent"],"default":"chat","description":"chat: it stays, for more messages. subagent: it closes after its one job."},"cwd":{"type":"string","description":"Its working directory, inside the workspace. Default: yours."},"isolation":{"type":"string","enum":["worktree"],"description":"worktree: it works on a git branch of its own, from your last commit. Its answer names the branch."},"branch":{"type":"string","description":"Another helper''s, to work in its files, as for a review."},"budget_override":{"description":"Tighter limits for it and its own helpers together.","type":"object","properties":{"max_tokens":{"type":"integer","minimum":0},"max_cost_usd":{"type":"number","minimum":0},"max_wall_seconds":{"type":"number","minimum":0},"max_spawn_depth":{"type":"integer","minimum":0},"max_sessions":{"type":"integer","minimum":1},"max_hops":{"type":"integer","minimum":0}}}},"required":["agent"]}}],"model":null,"engine":"openai","max_iterations":500}');
INSERT INTO "profiles" VALUES('89e802976947c165c94cc8720f89e29b','{"system":"","tools":[{"name":"tool_search","description":"Find and load more tools. Those that match best can be called from your next step on. There are 1 to find: deploy.","parameters":{"type":"object","properties":{"query":{"type":"string","description":"A few words on one thing to do, or exact tool names."}},"required":["query"]}}],"model":null,"engine":"openai","max_iterations":500,"deferred":[]}');
INSERT INTO "profiles" VALUES('b7bf07e687a88f9bad1fab0b667f3694','{"system":"","tools":[{"name":"tool_search","description":"Find and load more tools. Those that match best can be called from your next step on. There are 1 to find: deploy.","parameters":{"type":"object","properties":{"query":{"type":"string","description":"A few words on one thing to do, or exact tool names."}},"required":["query"]}},{"name":"deploy","description":"Deploy.","parameters":{"type":"object","properties":{}}}],"model":null,"engine":"openai","max_iterations":500,"deferred":[],"loaded":1}');
INSERT INTO "profiles" VALUES('fcd12b7bd20606fe2fbb4d7027a22f4d','{"system":"","tools":[{"name":"ask_user","description":"Ask a person what you can''t find out or decide yourself. You rest until the answer, which may take days.","parameters":{"type":"object","properties":{"question":{"type":"string"}},"required":["question"]}}],"model":null,"engine":"openai","max_iterations":500}');
INSERT INTO "profiles" VALUES('f65e179dc7c961099708e57c9a9eca6f','{"system":"","tools":[{"name":"task_subscribe","description":"Get one message when somebody else''s task ends. It wakes you.","parameters":{"type":"object","properties":{"task_id":{"type":"string"}},"required":["task_id"]}}],"model":null,"engine":"openai","max_iterations":500}');
INSERT INTO "profiles" VALUES('19805313be0355bf12f237bbccf09ee5','{"system":"","tools":[{"name":"sleep","description":"Pause, until the time is up or a message arrives.\n\nTo wait for another agent''s answer, don''t sleep: end your turn, and the answer wakes you.","parameters":{"type":"object","properties":{"seconds":{"type":"number","minimum":0,"maximum":604800}},"required":["seconds"]}}],"model":null,"engine":"openai","max_iterations":500}');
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
INSERT INTO "requests" VALUES('req_6644017f8939e4e1b820f','ses_6644017f8923d627ebb98',NULL,'trc_6644017f893999ab9cfb6','bud_6644017f8935581aa972f',0,0,0,2,'answered',0,0,4,'msg_6644017f8fdd7fc03f11e','final',NULL,NULL,1.79907630314203548435e+09,NULL,0);
INSERT INTO "requests" VALUES('req_6644017f9067db40d080f','ses_6644017f905e3885f454f',NULL,'trc_6644017f9067a33c80416','bud_6644017f90663d7d5dfea',0,0,0,2,'held',0,0,4,'msg_6644017f9201774807312','interim',NULL,1.79907630315098786355e+09,NULL,NULL,0);
INSERT INTO "requests" VALUES('req_6644017f914a1d2ab2e92','ses_6644017f91432639e9c10','ses_6644017f905e3885f454f','trc_6644017f9067a33c80416','bud_6644017f90663d7d5dfea',1,0,0,2,'read',1,0,4,NULL,NULL,NULL,NULL,NULL,NULL,0);
INSERT INTO "requests" VALUES('req_6644017f928c20ecb2bcb','ses_6644017f9286446fb2a08','ses_6644017f91432639e9c10','trc_6644017f9067a33c80416','bud_6644017f90663d7d5dfea',2,0,0,2,'read',1,0,4,NULL,NULL,NULL,NULL,NULL,NULL,0);
INSERT INTO "requests" VALUES('req_6644017f946630cd2912d','ses_6644017f945bea9508416',NULL,'trc_6644017f94661c6dd2d59','bud_6644017f9464aa908f1f2',0,0,0,2,'held',0,0,4,'msg_6644017f955d0086a03e9','interim',NULL,1.79907630316478300098e+09,NULL,NULL,0);
INSERT INTO "requests" VALUES('req_6644017f9593b8bd02cc4','ses_6644017f958c43c795721',NULL,'trc_6644017f95939cdb731ac','bud_6644017f959281277de40',0,0,0,2,'answered',0,0,4,'msg_6644017f96712deed4239','final',NULL,NULL,1.79907630316920757289e+09,NULL,0);
INSERT INTO "requests" VALUES('req_6644017fa0374d77cb3c6','ses_6644017f9976edeb67c6c',NULL,'trc_6644017fa0371143ea259','bud_6644017fa0318a4ea0589',0,0,0,2,'read',1,0,4,NULL,NULL,NULL,NULL,NULL,NULL,0);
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
, owner TEXT) WITHOUT ROWID;
INSERT INTO "runs" VALUES('run_6644017f87f82ee7772b8','ses_6644017f87e605a5818c2','trc_6644017f87f85b69f3df9',1.79907630310966944698e+09,NULL,NULL,0,0,0.0,0,NULL);
INSERT INTO "runs" VALUES('run_6644017f8944f43b04101','ses_6644017f8923d627ebb98','trc_6644017f893999ab9cfb6',1.79907630311479735376e+09,1.79907630314203548435e+09,'completed',10,110,0.0,0,NULL);
INSERT INTO "runs" VALUES('run_6644017f906ba6a99620b','ses_6644017f905e3885f454f','trc_6644017f9067a33c80416',1.79907630314440917965e+09,1.79907630315098786355e+09,'completed',2,20,0.0,0,NULL);
INSERT INTO "runs" VALUES('run_6644017f914ef418b7f61','ses_6644017f91432639e9c10','trc_6644017f9067a33c80416',1.7990763031480638981e+09,NULL,NULL,0,0,0.0,0,NULL);
INSERT INTO "runs" VALUES('run_6644017f92910638f9893','ses_6644017f9286446fb2a08','trc_6644017f9067a33c80416',1.7990763031532375812e+09,NULL,NULL,0,0,0.0,0,NULL);
INSERT INTO "runs" VALUES('run_6644017f946a5f163d21d','ses_6644017f945bea9508416','trc_6644017f94661c6dd2d59',1.79907630316075801846e+09,1.79907630316478300098e+09,'completed',1,10,0.0,0,NULL);
INSERT INTO "runs" VALUES('run_6644017f95966f90c3aba','ses_6644017f958c43c795721','trc_6644017f95939cdb731ac',1.79907630316562747955e+09,1.79907630316920757289e+09,'completed',2,20,0.0,0,NULL);
INSERT INTO "runs" VALUES('run_6644017fa03db31e1f71a','ses_6644017f9976edeb67c6c','trc_6644017fa0371143ea259',1.79907630318160843851e+09,NULL,NULL,0,0,0.0,0,'alice');
CREATE TABLE schedules (
    agent TEXT PRIMARY KEY,
    session_id TEXT NOT NULL,
    daemon TEXT,
    definition TEXT NOT NULL,
    paused BOOLEAN NOT NULL,
    triggered BOOLEAN NOT NULL,
    last_run_id TEXT
);
INSERT INTO "schedules" VALUES('watcher','ses_6644017f87e605a5818c2','{"model":null,"tools":null,"wake_on":null,"max_iterations":null,"cron":null,"timezone":null,"every":"1h","message":"Look around.","budget":null}','8e13a48c43498730edd32a48e546ae81',0,0,NULL);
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
, question_id TEXT, summary_seq BIGINT NOT NULL DEFAULT 0, owner TEXT, own_folder BOOLEAN NOT NULL DEFAULT FALSE) WITHOUT ROWID;
INSERT INTO "sessions" VALUES('ses_6644017f87e605a5818c2','watcher',NULL,NULL,'ses_6644017f87e605a5818c2',0,'daemon','any','"."',NULL,'7e8a669a6e71878dd7b1d71184e91f2b','[]','{"watcher":null}',NULL,0,1.79907630310966944698e+09,NULL,0,0,0,0.0,0,'{"id":"run_6644017f87f82ee7772b8","trace_id":"trc_6644017f87f85b69f3df9","budget_id":"bud_6644017f87f864da69b63","not_before":1799079903.1096694,"active_at":1799076303.1096694}',NULL,NULL,NULL,0,NULL,0);
INSERT INTO "sessions" VALUES('ses_6644017f8923d627ebb98','reader',NULL,NULL,'ses_6644017f8923d627ebb98',0,'chat','any','"."',NULL,'29952f8d3e5713c9055daf69fa8bc165','[]','{"reader":null}',NULL,0,1.79907630311479735376e+09,NULL,0,0,110,0.0,0,NULL,'{"seq":24,"run_id":"run_6644017f8944f43b04101","heard_by":[null]}',NULL,NULL,17,NULL,0);
INSERT INTO "sessions" VALUES('ses_6644017f905e3885f454f','lead',NULL,NULL,'ses_6644017f905e3885f454f',0,'chat','any','"."',NULL,'6a7a908667df26e974b67835a1c0e401','[]','{"lead":null}',NULL,0,1.79907630314440917965e+09,NULL,0,0,20,0.0,0,NULL,'{"seq":8,"run_id":"run_6644017f906ba6a99620b","heard_by":[null]}',NULL,NULL,0,NULL,0);
INSERT INTO "sessions" VALUES('ses_6644017f91432639e9c10','manager',NULL,'ses_6644017f905e3885f454f','ses_6644017f905e3885f454f',1,'chat','any','"."',NULL,'6a7a908667df26e974b67835a1c0e401','[]','{"lead":null,"manager":null}',NULL,0,1.7990763031480638981e+09,NULL,0,0,10,0.0,0,'{"id":"run_6644017f914ef418b7f61","trace_id":"trc_6644017f9067a33c80416","budget_id":"bud_6644017f90663d7d5dfea","not_before":1799076303.148064,"active_at":1799076303.1524124,"epoch":1,"hops":1,"steps":1,"step_seq":5,"tokens":10,"cost_usd":0.0}',NULL,NULL,NULL,0,NULL,0);
INSERT INTO "sessions" VALUES('ses_6644017f9286446fb2a08','deployer',NULL,'ses_6644017f91432639e9c10','ses_6644017f905e3885f454f',2,'chat','any','"."',NULL,'b7bf07e687a88f9bad1fab0b667f3694','[]','{"lead":null,"manager":null,"deployer":null}',NULL,0,1.7990763031532375812e+09,NULL,0,0,10,0.0,0,'{"id":"run_6644017f92910638f9893","trace_id":"trc_6644017f9067a33c80416","budget_id":"bud_6644017f90663d7d5dfea","not_before":1799076303.1532376,"active_at":1799076303.1555424,"epoch":1,"asking":{"5.0":"apr_6644017f93fa6c10651c6"},"hops":2,"steps":1,"step_seq":5,"tokens":10,"cost_usd":0.0}',NULL,NULL,NULL,0,NULL,0);
INSERT INTO "sessions" VALUES('ses_6644017f945bea9508416','asker',NULL,NULL,'ses_6644017f945bea9508416',0,'task','any','"."',NULL,'fcd12b7bd20606fe2fbb4d7027a22f4d','[]','{"asker":null}',NULL,0,1.79907630316075801846e+09,'req_6644017f946630cd2912d',0,0,10,0.0,0,NULL,NULL,NULL,'apr_6644017f952b58d6da3fe',0,NULL,0);
INSERT INTO "sessions" VALUES('ses_6644017f958c43c795721','follower',NULL,NULL,'ses_6644017f958c43c795721',0,'chat','any','"."',NULL,'f65e179dc7c961099708e57c9a9eca6f','[]','{"follower":null}',NULL,0,1.79907630316562747955e+09,NULL,0,0,20,0.0,0,NULL,'{"seq":7,"run_id":"run_6644017f95966f90c3aba","heard_by":[null]}',NULL,NULL,0,NULL,0);
INSERT INTO "sessions" VALUES('ses_6644017f9976edeb67c6c','sleeper',NULL,NULL,'ses_6644017f9976edeb67c6c',0,'chat','any','"."',NULL,'19805313be0355bf12f237bbccf09ee5','[]','{"sleeper":null}',NULL,0,1.79907630318160843851e+09,NULL,0,0,10,0.0,0,'{"id":"run_6644017fa03db31e1f71a","trace_id":"trc_6644017fa0371143ea259","budget_id":"bud_6644017fa0318a4ea0589","not_before":1799076303.1816084,"active_at":1799076303.2137003,"epoch":1,"steps":1,"step_seq":5,"sleep":["5.0",1799078103.2146592],"tokens":10,"cost_usd":0.0}',NULL,NULL,NULL,0,'alice',1);
CREATE TABLE subscriptions (
    task_id TEXT NOT NULL,
    session_id TEXT NOT NULL,
    trace_id TEXT NOT NULL,
    budget_id TEXT NOT NULL,
    hops BIGINT NOT NULL,
    quiet BOOLEAN NOT NULL,
    PRIMARY KEY (task_id, session_id)
) WITHOUT ROWID;
INSERT INTO "subscriptions" VALUES('ses_6644017f945bea9508416','ses_6644017f958c43c795721','trc_6644017f95939cdb731ac','bud_6644017f959281277de40',1,0);
CREATE TABLE tethers (
    session_id TEXT PRIMARY KEY,
    beats BIGINT NOT NULL
);
CREATE TABLE tokens (
    name TEXT PRIMARY KEY,
    scopes TEXT NOT NULL,
    shared TEXT NOT NULL,
    models TEXT NOT NULL,
    max_tokens BIGINT,
    max_cost_usd DOUBLE PRECISION,
    created_at DOUBLE PRECISION NOT NULL,
    issued_at DOUBLE PRECISION NOT NULL,
    revoked_at DOUBLE PRECISION,
    digest TEXT UNIQUE
);
INSERT INTO "tokens" VALUES('alice','["read","chat"]','[]','[]',1000000,NULL,1.79907630317162656784e+09,1.79907630317162656784e+09,NULL,'55f074c6596cce1ec38a4551e85928e089180c880b51fceecb5bb43b53b5da98');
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
INSERT INTO "waits" VALUES('req_6644017f914a1d2ab2e92','ses_6644017f905e3885f454f','ses_6644017f91432639e9c10','["req_6644017f9067db40d080f"]',NULL,NULL,NULL);
INSERT INTO "waits" VALUES('req_6644017f928c20ecb2bcb','ses_6644017f91432639e9c10','ses_6644017f9286446fb2a08','["req_6644017f914a1d2ab2e92"]','5.0',NULL,NULL);
INSERT INTO "waits" VALUES('apr_6644017f952b58d6da3fe','ses_6644017f945bea9508416','','["req_6644017f946630cd2912d"]',NULL,NULL,NULL);
CREATE INDEX sessions_by_parent ON sessions (parent_id, id) WHERE parent_id IS NOT NULL;
CREATE INDEX sessions_by_name ON sessions (root_id, (coalesce(instance_name, agent)));
CREATE UNIQUE INDEX one_unfinished_run ON runs (session_id) WHERE finished_at IS NULL;
CREATE INDEX runs_by_trace ON runs (trace_id);
CREATE INDEX mail_by_session ON mail (session_id, position) WHERE session_id IS NOT NULL;
CREATE INDEX mail_by_trace ON mail (trace_id, id);
CREATE INDEX tasks ON sessions (id) WHERE mode = 'task';
CREATE INDEX pending_approvals ON approvals (id) WHERE state = 'pending';
CREATE INDEX unused_approvals ON approvals (session_id) WHERE NOT used;
CREATE INDEX subscriptions_by_session ON subscriptions (session_id);
CREATE INDEX memories_by_shelf ON memories (shelf, id);
CREATE UNIQUE INDEX memories_by_version ON memories (shelf, version);
CREATE UNIQUE INDEX one_memory_per_text ON memories (shelf, fingerprint);
CREATE INDEX memories_by_index_format ON memories (index_format);
CREATE INDEX outbox_by_endpoint ON outbox (endpoint, due_at, id);
CREATE INDEX root_sessions ON sessions (id) WHERE parent_id IS NULL;
CREATE INDEX named_sessions ON sessions (instance_name, id) WHERE instance_name IS NOT NULL;
CREATE INDEX finished_runs ON runs (session_id, id) WHERE finished_at IS NOT NULL;
CREATE INDEX trace_openers ON mail ((substr(id, 5))) WHERE sender_id IS NULL AND kind <> 'reply' AND hops = 0;
CREATE INDEX sessions_by_owner ON sessions (owner, id) WHERE owner IS NOT NULL;
CREATE INDEX names_by_owner ON sessions (owner, instance_name, id) WHERE owner IS NOT NULL AND instance_name IS NOT NULL;
CREATE INDEX traces_by_owner ON mail (owner, trace_id) WHERE owner IS NOT NULL;
CREATE INDEX runs_by_owner ON runs (owner, id) WHERE owner IS NOT NULL;
CREATE INDEX openers_by_owner ON mail (owner, (substr(id, 5)))
    WHERE owner IS NOT NULL AND sender_id IS NULL AND kind <> 'reply' AND hops = 0;
CREATE INDEX approvals_by_owner ON approvals (owner, id) WHERE owner IS NOT NULL;
CREATE INDEX memories_by_owner ON memories (owner, id) WHERE owner IS NOT NULL;
CREATE INDEX shelves_by_owner ON memory_shelves (owner, id) WHERE owner IS NOT NULL;
CREATE INDEX open_requests ON requests (
    session_id, (CASE WHEN NOT followup OR state <> 'queued' THEN 0 WHEN sender_id IS NULL THEN 1 ELSE 2 END), position
) WHERE settled_at IS NULL;
CREATE INDEX unread_mail ON mail (session_id, state, (CASE WHEN followup AND NOT quiet THEN 1 ELSE 0 END))
    WHERE state = 'queued';
COMMIT;
