-- A store of format 1. FOLDER stands for the folder that its jobs ran in.
CREATE TABLE push_format (version BIGINT NOT NULL);
CREATE TABLE controllers (
    id TEXT PRIMARY KEY,
    renewed BIGINT NOT NULL,
    expires BIGINT NOT NULL
);
CREATE TABLE jobs (
    id TEXT PRIMARY KEY,
    header TEXT NOT NULL,
    controller TEXT,
    started BIGINT NOT NULL,
    ended BIGINT,
    exit_status BIGINT,
    kill_requested BIGINT NOT NULL DEFAULT 0,
    keep BIGINT,
    expires BIGINT
);
CREATE INDEX jobs_by_start ON jobs (started);
CREATE INDEX jobs_by_expiry ON jobs (expires);
CREATE INDEX jobs_to_kill ON jobs (controller) WHERE kill_requested = 1 AND ended IS NULL;
CREATE TABLE job_requests (
    job TEXT PRIMARY KEY REFERENCES jobs ON DELETE CASCADE,
    request TEXT NOT NULL
);
CREATE TABLE job_log (
    job TEXT NOT NULL REFERENCES jobs ON DELETE CASCADE,
    position BIGINT NOT NULL,
    piece BIGINT NOT NULL,
    kind TEXT NOT NULL,
    body TEXT NOT NULL,
    PRIMARY KEY (job, position, piece)
);
CREATE TABLE event_stream (
    last_event BIGINT NOT NULL DEFAULT 0,
    bytes BIGINT NOT NULL DEFAULT 0,
    accepted BIGINT NOT NULL DEFAULT 0,
    merged BIGINT NOT NULL DEFAULT 0,
    refused BIGINT NOT NULL DEFAULT 0,
    pruned BIGINT NOT NULL DEFAULT 0,
    done BIGINT NOT NULL DEFAULT 0,
    ignored BIGINT NOT NULL DEFAULT 0,
    dismissed BIGINT NOT NULL DEFAULT 0
);
CREATE TABLE events (
    id BIGINT PRIMARY KEY,
    time BIGINT NOT NULL,
    depth BIGINT NOT NULL,
    bytes BIGINT NOT NULL,
    tag TEXT NOT NULL,
    data TEXT NOT NULL,
    shown TEXT
);
CREATE TABLE event_keys (
    key TEXT NOT NULL,
    tag TEXT NOT NULL,
    event BIGINT NOT NULL,
    time BIGINT NOT NULL,
    PRIMARY KEY (key, tag)
);
CREATE INDEX event_keys_by_time ON event_keys (time);
CREATE TABLE queue_rules (
    id BIGINT PRIMARY KEY,
    tags TEXT NOT NULL,
    queue_limit BIGINT NOT NULL,
    renewed BIGINT NOT NULL
);
CREATE TABLE reactions (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    event BIGINT NOT NULL,
    state TEXT NOT NULL,
    since BIGINT NOT NULL,
    controller TEXT,
    file TEXT,
    name TEXT,
    function TEXT,
    job TEXT,
    remark TEXT,
    request TEXT
);
CREATE INDEX reactions_by_state ON reactions (state, event, id);
CREATE INDEX reactions_by_event ON reactions (event);
CREATE TABLE reactors (
    controller TEXT PRIMARY KEY,
    name TEXT NOT NULL,
    workers BIGINT NOT NULL,
    tags TEXT NOT NULL,
    trouble TEXT
);
INSERT INTO push_format VALUES (1);
INSERT INTO jobs VALUES ('run', '{"job":{"task":{"run":"printf ''a\\0b\\377''; echo é >&2; exit 7"},"target":"*","target_type":null,"shard":null,"only":null,"test":false,"pillar":{},"saltenv":null,"pillarenv":null,"parallel":false,"batching":true,"rollout":{"waves":[{"hosts":1},{"percent":50}],"pause":{"secs":0,"nanos":0},"max_fail":{"hosts":0},"skip_unreachable":false},"timeout":{"secs":9,"nanos":0},"lock_wait":{"secs":600,"nanos":0},"fail_on_change":false,"id":"run","resumable":false,"depth":0,"labels":{}},"hosts":2,"started_by":"deploy@vm (pid 25963)"}', '8b166966bee2a44a', 1798219700298, 1798219700367, 2, 0, NULL, NULL);
INSERT INTO jobs VALUES ('failed-apply', '{"job":{"task":{"apply":{"sls":["site"]}},"target":"local","target_type":null,"shard":null,"only":null,"test":false,"pillar":{},"saltenv":null,"pillarenv":null,"parallel":false,"batching":true,"rollout":{"waves":[],"pause":{"secs":0,"nanos":0},"max_fail":null,"skip_unreachable":false},"timeout":null,"lock_wait":{"secs":600,"nanos":0},"fail_on_change":false,"id":"failed-apply","resumable":false,"depth":0,"labels":{}},"hosts":1,"started_by":"deploy@vm (pid 26020)"}', '02cf188334a270e7', 1798219700431, 1798219700482, 2, 0, NULL, NULL);
INSERT INTO jobs VALUES ('refused', '{"job":{"task":{"apply":{"excluding":{"selection":{"sls":["broken"]},"sls":["x"],"ids":[]}}},"target":"local","target_type":null,"shard":null,"only":null,"test":true,"pillar":{},"saltenv":null,"pillarenv":null,"parallel":false,"batching":true,"rollout":{"waves":[],"pause":{"secs":0,"nanos":0},"max_fail":null,"skip_unreachable":false},"timeout":null,"lock_wait":{"secs":600,"nanos":0},"fail_on_change":false,"id":"refused","resumable":false,"depth":0,"labels":{}},"hosts":1,"started_by":"deploy@vm (pid 26069)"}', '7e9de2224c4f292b', 1798219700571, 1798219700588, 1, 0, NULL, NULL);
INSERT INTO jobs VALUES ('call', '{"job":{"task":{"call":{"function":"test.arg","call":{"args":[],"kwargs":{}}}},"target":"local","target_type":null,"shard":null,"only":null,"test":false,"pillar":{},"saltenv":null,"pillarenv":null,"parallel":false,"batching":true,"rollout":{"waves":[],"pause":{"secs":0,"nanos":0},"max_fail":null,"skip_unreachable":false},"timeout":null,"lock_wait":{"secs":600,"nanos":0},"fail_on_change":false,"id":"call","resumable":false,"depth":0,"labels":{}},"hosts":1,"started_by":"deploy@vm (pid 26102)"}', '643384b65ce35de5', 1798219700632, 1798219700648, 0, 0, NULL, NULL);
INSERT INTO jobs VALUES ('single', '{"job":{"task":{"apply":{"single":{"function":"test.nop","name":"a","arguments":{}}}},"target":"local","target_type":null,"shard":null,"only":null,"test":false,"pillar":{},"saltenv":null,"pillarenv":null,"parallel":false,"batching":true,"rollout":{"waves":[],"pause":{"secs":0,"nanos":0},"max_fail":null,"skip_unreachable":false},"timeout":null,"lock_wait":{"secs":600,"nanos":0},"fail_on_change":false,"id":"single","resumable":false,"depth":0,"labels":{"command":"call"}},"hosts":1,"started_by":"deploy@vm (pid 26128)"}', '8e99c205f42bbd8b', 1798219700694, 1798219700724, 0, 0, NULL, NULL);
INSERT INTO jobs VALUES ('copy', '{"job":{"task":{"copy":{"source":"payload","destination":"/srv/copied"}},"target":"local","target_type":null,"shard":null,"only":null,"test":false,"pillar":{},"saltenv":null,"pillarenv":null,"parallel":false,"batching":true,"rollout":{"waves":[],"pause":{"secs":0,"nanos":0},"max_fail":null,"skip_unreachable":false},"timeout":null,"lock_wait":{"secs":600,"nanos":0},"fail_on_change":false,"id":"copy","resumable":false,"depth":0,"labels":{}},"hosts":1,"started_by":"deploy@vm (pid 26161)"}', 'bcfa0dd5b0caa61d', 1798219700794, 1798219700844, 0, 0, NULL, NULL);
INSERT INTO jobs VALUES ('unmeant', '{"job":{"task":{"run":"true"},"target":"G@id:local","target_type":null,"shard":{"index":0,"count":1},"only":null,"test":false,"pillar":{},"saltenv":null,"pillarenv":null,"parallel":false,"batching":true,"rollout":{"waves":[],"pause":{"secs":0,"nanos":0},"max_fail":null,"skip_unreachable":false},"timeout":null,"lock_wait":{"secs":600,"nanos":0},"fail_on_change":false,"id":"unmeant","resumable":false,"depth":0,"labels":{}},"hosts":2,"started_by":"deploy@vm (pid 26217)"}', '5608ae40edb14c19', 1798219700923, 1798219700976, 0, 0, NULL, NULL);
INSERT INTO jobs VALUES ('timed-out', '{"job":{"task":{"run":"sleep 3"},"target":"local","target_type":null,"shard":null,"only":null,"test":false,"pillar":{},"saltenv":null,"pillarenv":null,"parallel":false,"batching":true,"rollout":{"waves":[],"pause":{"secs":0,"nanos":0},"max_fail":null,"skip_unreachable":false},"timeout":{"secs":0,"nanos":200000000},"lock_wait":{"secs":600,"nanos":0},"fail_on_change":false,"id":"timed-out","resumable":false,"depth":0,"labels":{}},"hosts":1,"started_by":"deploy@vm (pid 26273)"}', 'f788c1cff57ff899', 1798219701055, 1798219701373, 2, 0, NULL, NULL);
INSERT INTO jobs VALUES ('orchestration', '{"job":{"task":{"orchestrate":{"sls":["orch"]}},"target":"*","target_type":null,"shard":null,"only":null,"test":false,"pillar":{},"saltenv":null,"pillarenv":null,"parallel":false,"batching":true,"rollout":{"waves":[],"pause":{"secs":0,"nanos":0},"max_fail":null,"skip_unreachable":false},"timeout":null,"lock_wait":{"secs":600,"nanos":0},"fail_on_change":false,"id":"orchestration","resumable":true,"depth":0,"labels":{}},"hosts":1,"started_by":"deploy@vm (pid 26505)"}', '0d21ddc686b1d1ea', 1798219701433, 1798219701492, 0, 0, NULL, NULL);
INSERT INTO jobs VALUES ('dead', '{"job":{"task":{"apply":{"sls":["slow"]}},"target":"local","target_type":null,"shard":null,"only":null,"test":false,"pillar":{},"saltenv":null,"pillarenv":null,"parallel":false,"batching":true,"rollout":{"waves":[],"pause":{"secs":0,"nanos":0},"max_fail":null,"skip_unreachable":false},"timeout":null,"lock_wait":{"secs":600,"nanos":0},"fail_on_change":false,"id":"dead","resumable":false,"depth":0,"labels":{}},"hosts":1,"started_by":"deploy@vm (pid 26648)"}', 'ec1529a63b38bcc2', 1798219701567, NULL, NULL, 0, NULL, NULL);
INSERT INTO job_requests VALUES ('run', '{"job":{"task":{"run":"printf ''a\\0b\\377''; echo é >&2; exit 7"},"target":"*","target_type":null,"shard":null,"only":null,"test":false,"pillar":{},"saltenv":null,"pillarenv":null,"parallel":false,"batching":true,"rollout":{"waves":[{"hosts":1},{"percent":50}],"pause":{"secs":0,"nanos":0},"max_fail":{"hosts":0},"skip_unreachable":false},"timeout":{"secs":9,"nanos":0},"lock_wait":{"secs":600,"nanos":0},"fail_on_change":false,"id":"run","resumable":false,"depth":0,"labels":{}},"folder":"FOLDER","settings":{"roster":null,"hosts":[],"entries":{},"salt_ssh":null,"local":false,"config_dir":null,"roots":[],"pillar_roots":[],"sls_files":[],"max_hosts":null,"max_logins":null,"per_host":null,"connect_timeout":null,"idle_timeout":null,"max_output":null,"release_logins":false,"sudo":false,"ssh_config":null,"ssh_options":[],"secret_keys":[],"keep_jobs":null}}');
INSERT INTO job_requests VALUES ('failed-apply', '{"job":{"task":{"apply":{"sls":["site"]}},"target":"local","target_type":null,"shard":null,"only":null,"test":false,"pillar":{"ports":{"$map":[[80,"http"]]}},"saltenv":null,"pillarenv":null,"parallel":false,"batching":true,"rollout":{"waves":[],"pause":{"secs":0,"nanos":0},"max_fail":null,"skip_unreachable":false},"timeout":null,"lock_wait":{"secs":600,"nanos":0},"fail_on_change":false,"id":"failed-apply","resumable":false,"depth":0,"labels":{}},"folder":"FOLDER","settings":{"roster":null,"hosts":[],"entries":{},"salt_ssh":null,"local":false,"config_dir":null,"roots":[],"pillar_roots":[],"sls_files":["site.sls"],"max_hosts":null,"max_logins":null,"per_host":null,"connect_timeout":null,"idle_timeout":null,"max_output":null,"release_logins":true,"sudo":false,"ssh_config":null,"ssh_options":[],"secret_keys":[],"keep_jobs":null}}');
INSERT INTO job_requests VALUES ('refused', '{"job":{"task":{"apply":{"excluding":{"selection":{"sls":["broken"]},"sls":["x"],"ids":[]}}},"target":"local","target_type":null,"shard":null,"only":null,"test":true,"pillar":{},"saltenv":null,"pillarenv":null,"parallel":false,"batching":true,"rollout":{"waves":[],"pause":{"secs":0,"nanos":0},"max_fail":null,"skip_unreachable":false},"timeout":null,"lock_wait":{"secs":600,"nanos":0},"fail_on_change":false,"id":"refused","resumable":false,"depth":0,"labels":{}},"folder":"FOLDER","settings":{"roster":null,"hosts":[],"entries":{},"salt_ssh":null,"local":false,"config_dir":null,"roots":[],"pillar_roots":[],"sls_files":["broken.sls"],"max_hosts":null,"max_logins":null,"per_host":null,"connect_timeout":null,"idle_timeout":null,"max_output":null,"release_logins":true,"sudo":false,"ssh_config":null,"ssh_options":[],"secret_keys":[],"keep_jobs":null}}');
INSERT INTO job_requests VALUES ('timed-out', '{"job":{"task":{"run":"sleep 3"},"target":"local","target_type":null,"shard":null,"only":null,"test":false,"pillar":{},"saltenv":null,"pillarenv":null,"parallel":false,"batching":true,"rollout":{"waves":[],"pause":{"secs":0,"nanos":0},"max_fail":null,"skip_unreachable":false},"timeout":{"secs":0,"nanos":200000000},"lock_wait":{"secs":600,"nanos":0},"fail_on_change":false,"id":"timed-out","resumable":false,"depth":0,"labels":{}},"folder":"FOLDER","settings":{"roster":null,"hosts":[],"entries":{},"salt_ssh":null,"local":false,"config_dir":null,"roots":[],"pillar_roots":[],"sls_files":[],"max_hosts":null,"max_logins":null,"per_host":null,"connect_timeout":null,"idle_timeout":null,"max_output":null,"release_logins":true,"sudo":false,"ssh_config":null,"ssh_options":[],"secret_keys":[],"keep_jobs":null}}');
INSERT INTO job_requests VALUES ('dead', '{"job":{"task":{"apply":{"sls":["slow"]}},"target":"local","target_type":null,"shard":null,"only":null,"test":false,"pillar":{},"saltenv":null,"pillarenv":null,"parallel":false,"batching":true,"rollout":{"waves":[],"pause":{"secs":0,"nanos":0},"max_fail":null,"skip_unreachable":false},"timeout":null,"lock_wait":{"secs":600,"nanos":0},"fail_on_change":false,"id":"dead","resumable":false,"depth":0,"labels":{}},"folder":"FOLDER","settings":{"roster":null,"hosts":[],"entries":{},"salt_ssh":null,"local":false,"config_dir":null,"roots":[],"pillar_roots":[],"sls_files":["slow.sls"],"max_hosts":null,"max_logins":null,"per_host":null,"connect_timeout":null,"idle_timeout":null,"max_output":null,"release_logins":true,"sudo":false,"ssh_config":null,"ssh_options":[],"secret_keys":[],"keep_jobs":null}}');
INSERT INTO job_log VALUES ('run', 1, 0, 'result', '{"hosts":["local","other"]}');
INSERT INTO job_log VALUES ('run', 2, 0, 'result', '{"finished":{"host":"local","outcome":{"ran":{"retcode":7,"stdout":{"$bytes":"YQBi/w=="},"stderr":"é\n","truncated":false}},"started":{"secs_since_epoch":1798219700,"nanos_since_epoch":299409158},"duration":{"secs":0,"nanos":60841979},"round_trips":2}}');
INSERT INTO job_log VALUES ('run', 3, 0, 'result', '{"finished":{"host":"other","outcome":{"unfinished":{"status":"not_started","error":"more hosts had failed than --max-fail allows","states":[]}},"started":{"secs_since_epoch":1798219700,"nanos_since_epoch":360665224},"duration":{"secs":0,"nanos":0},"round_trips":0}}');
INSERT INTO job_log VALUES ('failed-apply', 1, 0, 'result', '{"hosts":["local"]}');
INSERT INTO job_log VALUES ('failed-apply', 2, 0, 'result', '{"finished":{"host":"local","outcome":{"applied":[{"tag":"test_|-a_|-a_|-succeed_with_changes","id":"a","sls":"site","function":"test.succeed_with_changes","name":"a","place":{"file":"site.sls","line":1},"result":true,"changes":{"testing":{"old":"Unchanged","new":"Something pretended to change"}},"comment":"Success!","warnings":[],"started":{"secs_since_epoch":1798219700,"nanos_since_epoch":464930252},"duration":{"secs":0,"nanos":1076483},"run_number":0},{"tag":"test_|-b_|-b_|-fail_without_changes","id":"b","sls":"site","function":"test.fail_without_changes","name":"b","place":{"file":"site.sls","line":2},"result":false,"changes":{},"comment":"Failure!","warnings":[],"started":{"secs_since_epoch":1798219700,"nanos_since_epoch":466187134},"duration":{"secs":0,"nanos":16925},"run_number":1}]},"started":{"secs_since_epoch":1798219700,"nanos_since_epoch":433974184},"duration":{"secs":0,"nanos":32763881},"round_trips":1}}');
INSERT INTO job_log VALUES ('refused', 1, 0, 'result', '{"hosts":["local"]}');
INSERT INTO job_log VALUES ('refused', 2, 0, 'result', '{"finished":{"host":"local","outcome":{"refused":[{"place":{"file":"broken.sls","line":1},"message":"state ''a'': push has no state function file.mangaed","help":"did you mean ''file.managed''?","source_line":null,"pointer":{"word":"file.mangaed"}}]},"started":{"secs_since_epoch":1798219700,"nanos_since_epoch":572502515},"duration":{"secs":0,"nanos":14691869},"round_trips":1}}');
INSERT INTO job_log VALUES ('call', 1, 0, 'result', '{"hosts":["local"]}');
INSERT INTO job_log VALUES ('call', 2, 0, 'result', '{"finished":{"host":"local","outcome":{"returned":{"value":{"args":[{"$map":[[1,{"$float":"0.5"}],["$x",{"$int":"170141183460469231731687303715884105727"}]]}],"kwargs":{}},"retcode":0}},"started":{"secs_since_epoch":1798219700,"nanos_since_epoch":633430959},"duration":{"secs":0,"nanos":13833460},"round_trips":1}}');
INSERT INTO job_log VALUES ('single', 1, 0, 'result', '{"hosts":["local"]}');
INSERT INTO job_log VALUES ('single', 2, 0, 'result', '{"finished":{"host":"local","outcome":{"applied":[{"tag":"test_|-a_|-a_|-nop","id":"a","sls":"","function":"test.nop","name":"a","place":{"file":"the command line","line":0},"result":true,"changes":{},"comment":"Success!","warnings":[],"started":{"secs_since_epoch":1798219700,"nanos_since_epoch":716892998},"duration":{"secs":0,"nanos":23265},"run_number":0}]},"started":{"secs_since_epoch":1798219700,"nanos_since_epoch":695280774},"duration":{"secs":0,"nanos":22132319},"round_trips":1}}');
INSERT INTO job_log VALUES ('copy', 1, 0, 'result', '{"hosts":["local"]}');
INSERT INTO job_log VALUES ('copy', 2, 0, 'result', '{"finished":{"host":"local","outcome":{"returned":{"value":{"path":"/srv/copied","changed":1},"retcode":0}},"started":{"secs_since_epoch":1798219700,"nanos_since_epoch":795376283},"duration":{"secs":0,"nanos":44810651},"round_trips":3}}');
INSERT INTO job_log VALUES ('unmeant', 1, 0, 'result', '{"hosts":["local","other"]}');
INSERT INTO job_log VALUES ('unmeant', 2, 0, 'result', '{"not_targeted":"other"}');
INSERT INTO job_log VALUES ('unmeant', 3, 0, 'result', '{"finished":{"host":"local","outcome":{"ran":{"retcode":0,"stdout":"","stderr":"","truncated":false}},"started":{"secs_since_epoch":1798219700,"nanos_since_epoch":930441537},"duration":{"secs":0,"nanos":39206746},"round_trips":2}}');
INSERT INTO job_log VALUES ('timed-out', 1, 0, 'result', '{"hosts":["local"]}');
INSERT INTO job_log VALUES ('timed-out', 2, 0, 'result', '{"finished":{"host":"local","outcome":{"unfinished":{"status":"timed_out","error":"not finished after 200ms (--timeout); what was running has been ended","states":[]}},"started":{"secs_since_epoch":1798219701,"nanos_since_epoch":55630446},"duration":{"secs":0,"nanos":311620496},"round_trips":1}}');
INSERT INTO job_log VALUES ('orchestration', 1, 0, 'result', '{"hosts":["controller"]}');
INSERT INTO job_log VALUES ('orchestration', 12, 0, 'result', '{"finished":{"host":"controller","outcome":{"applied":[{"tag":"salt_|-step_|-test.ping_|-function","id":"step","sls":"orch","function":"salt.function","name":"test.ping","place":{"file":"orch.sls","line":1},"result":true,"changes":{"ret":{"local":true}},"comment":"Called test.ping on local","warnings":[],"started":{"secs_since_epoch":1798219701,"nanos_since_epoch":453080367},"duration":{"secs":0,"nanos":30635391},"run_number":0}]},"started":{"secs_since_epoch":1798219701,"nanos_since_epoch":436967482},"duration":{"secs":0,"nanos":50609106},"round_trips":1}}');
INSERT INTO job_log VALUES ('dead', 1, 0, 'result', '{"hosts":["local"]}');
INSERT INTO job_log VALUES ('dead', 2, 0, 'progress', '{"states":{"host":"local","states":[{"tag":"test_|-a_|-a_|-succeed_with_changes","id":"a","sls":"slow","function":"test.succeed_with_changes","name":"a","place":{"file":"slow.sls","line":1},"result":true,"changes":{"testing":{"old":"Unchanged","new":"Something pretended to change"}},"comment":"Success!","warnings":[],"started":{"secs_since_epoch":1798219701,"nanos_since_epoch":599352110},"duration":{"secs":0,"nanos":25759},"run_number":0}]}}');
INSERT INTO event_stream VALUES (25, 5580, 0, 0, 0, 1798219700372, 0, 0, 0);
INSERT INTO events VALUES (1, 1798219700370, 0, 167, 'salt/job/run/new', '{"jid":"run","fun":"cmd.run","_stamp":"2026-12-25T17:28:20.366406","tgt":"*","minions":["local","other"]}', NULL);
INSERT INTO events VALUES (2, 1798219700370, 0, 366, 'salt/job/run/ret/local', '{"jid":"run","fun":"cmd.run","_stamp":"2026-12-25T17:28:20.366848","id":"local","success":false,"retcode":7,"return":"a\u0000b�"}', NULL);
INSERT INTO events VALUES (3, 1798219700370, 0, 643, 'salt/job/run/ret/other', '{"jid":"run","fun":"cmd.run","_stamp":"2026-12-25T17:28:20.366969","id":"other","success":false,"retcode":1,"return":{"error":"more hosts had failed than --max-fail allows","status":"not_started","states":{}}}', NULL);
INSERT INTO events VALUES (4, 1798219700370, 0, 800, 'salt/job/run/end', '{"jid":"run","fun":"cmd.run","_stamp":"2026-12-25T17:28:20.367010","success":false,"retcode":2}', NULL);
INSERT INTO events VALUES (5, 1798219700482, 0, 967, 'salt/job/failed-apply/new', '{"jid":"failed-apply","fun":"state.apply","_stamp":"2026-12-25T17:28:20.452845","tgt":"local","minions":["local"]}', NULL);
INSERT INTO events VALUES (6, 1798219700482, 0, 1612, 'salt/job/failed-apply/ret/local', '{"jid":"failed-apply","fun":"state.apply","_stamp":"2026-12-25T17:28:20.480653","id":"local","success":false,"retcode":2,"return":{"test_|-a_|-a_|-succeed_with_changes":{"name":"a","result":true,"changes":{"testing":{"old":"Unchanged","new":"Something pretended to change"}},"comment":"Success!","duration":1.076,"start_time":"17:28:20.464930","__id__":"a","__sls__":"site","__run_num__":0},"test_|-b_|-b_|-fail_without_changes":{"name":"b","result":false,"changes":{},"comment":"Failure!","duration":0.016,"start_time":"17:28:20.466187","__id__":"b","__sls__":"site","__run_num__":1}}}', NULL);
INSERT INTO events VALUES (7, 1798219700482, 0, 1773, 'salt/job/failed-apply/end', '{"jid":"failed-apply","fun":"state.apply","_stamp":"2026-12-25T17:28:20.480894","success":false,"retcode":2}', NULL);
INSERT INTO events VALUES (8, 1798219700649, 0, 1937, 'salt/job/call/new', '{"jid":"call","fun":"test.arg","_stamp":"2026-12-25T17:28:20.644167","tgt":"local","minions":["local"]}', NULL);
INSERT INTO events VALUES (9, 1798219700649, 0, 2200, 'salt/job/call/ret/local', '{"jid":"call","fun":"test.arg","_stamp":"2026-12-25T17:28:20.648069","id":"local","success":true,"retcode":0,"return":{"args":[{"1":0.5,"$x":170141183460469231731687303715884105727}],"kwargs":{}}}', NULL);
INSERT INTO events VALUES (10, 1798219700649, 0, 2357, 'salt/job/call/end', '{"jid":"call","fun":"test.arg","_stamp":"2026-12-25T17:28:20.648171","success":true,"retcode":0}', NULL);
INSERT INTO events VALUES (11, 1798219700724, 0, 2524, 'salt/job/single/new', '{"jid":"single","fun":"state.apply","_stamp":"2026-12-25T17:28:20.714890","tgt":"local","minions":["local"]}', NULL);
INSERT INTO events VALUES (12, 1798219700724, 0, 2886, 'salt/job/single/ret/local', '{"jid":"single","fun":"state.apply","_stamp":"2026-12-25T17:28:20.719890","id":"local","success":true,"retcode":0,"return":{"test_|-a_|-a_|-nop":{"name":"a","result":true,"changes":{},"comment":"Success!","duration":0.023,"start_time":"17:28:20.716892","__id__":"a","__sls__":"","__run_num__":0}}}', NULL);
INSERT INTO events VALUES (13, 1798219700724, 0, 3046, 'salt/job/single/end', '{"jid":"single","fun":"state.apply","_stamp":"2026-12-25T17:28:20.720003","success":true,"retcode":0}', NULL);
INSERT INTO events VALUES (14, 1798219700845, 0, 3213, 'salt/job/copy/new', '{"jid":"copy","fun":"cp.get_file","_stamp":"2026-12-25T17:28:20.815700","tgt":"local","minions":["local"]}', NULL);
INSERT INTO events VALUES (15, 1798219700845, 0, 3448, 'salt/job/copy/ret/local', '{"jid":"copy","fun":"cp.get_file","_stamp":"2026-12-25T17:28:20.842841","id":"local","success":true,"retcode":0,"return":{"path":"/srv/copied","changed":1}}', NULL);
INSERT INTO events VALUES (16, 1798219700845, 0, 3608, 'salt/job/copy/end', '{"jid":"copy","fun":"cp.get_file","_stamp":"2026-12-25T17:28:20.842954","success":true,"retcode":0}', NULL);
INSERT INTO events VALUES (17, 1798219700982, 0, 3784, 'salt/job/unmeant/new', '{"jid":"unmeant","fun":"cmd.run","_stamp":"2026-12-25T17:28:20.949333","tgt":"G@id:local","minions":["local","other"]}', NULL);
INSERT INTO events VALUES (18, 1798219700982, 0, 3971, 'salt/job/unmeant/ret/local', '{"jid":"unmeant","fun":"cmd.run","_stamp":"2026-12-25T17:28:20.972962","id":"local","success":true,"retcode":0,"return":""}', NULL);
INSERT INTO events VALUES (19, 1798219700982, 0, 4127, 'salt/job/unmeant/end', '{"jid":"unmeant","fun":"cmd.run","_stamp":"2026-12-25T17:28:20.973101","success":true,"retcode":0}', NULL);
INSERT INTO events VALUES (20, 1798219701134, 0, 4290, 'salt/job/timed-out/new', '{"jid":"timed-out","fun":"cmd.run","_stamp":"2026-12-25T17:28:21.102503","tgt":"local","minions":["local"]}', NULL);
INSERT INTO events VALUES (21, 1798219701378, 0, 4590, 'salt/job/timed-out/ret/local', '{"jid":"timed-out","fun":"cmd.run","_stamp":"2026-12-25T17:28:21.368160","id":"local","success":false,"retcode":1,"return":{"error":"not finished after 200ms (--timeout); what was running has been ended","status":"timed_out","states":{}}}', NULL);
INSERT INTO events VALUES (22, 1798219701378, 0, 4747, 'salt/job/timed-out/end', '{"jid":"timed-out","fun":"cmd.run","_stamp":"2026-12-25T17:28:21.368303","success":false,"retcode":2}', NULL);
INSERT INTO events VALUES (23, 1798219701463, 0, 4928, 'salt/run/orchestration/new', '{"jid":"orchestration","fun":"runner.state.orchestrate","_stamp":"2026-12-25T17:28:21.436658","tgt":"*","minions":["controller"]}', NULL);
INSERT INTO events VALUES (24, 1798219701491, 0, 5413, 'salt/run/orchestration/ret', '{"jid":"orchestration","fun":"runner.state.orchestrate","_stamp":"2026-12-25T17:28:21.490532","success":true,"retcode":0,"return":{"data":{"controller":{"salt_|-step_|-test.ping_|-function":{"name":"test.ping","result":true,"changes":{"ret":{"local":true}},"comment":"Called test.ping on local","duration":30.635,"start_time":"17:28:21.453080","__id__":"step","__sls__":"orch","__run_num__":0}}},"outputter":"highstate","retcode":0}}', NULL);
INSERT INTO events VALUES (25, 1798219701598, 0, 5580, 'salt/job/dead/new', '{"jid":"dead","fun":"state.apply","_stamp":"2026-12-25T17:28:21.570902","tgt":"local","minions":["local"]}', NULL);
INSERT INTO event_keys VALUES ('orchestration', 'salt/run/orchestration/new', 23, 1798219701463);
INSERT INTO event_keys VALUES ('orchestration', 'salt/run/orchestration/ret', 24, 1798219701491);
