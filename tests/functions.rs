//! Execution functions, where the recorded cases cannot reach.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;

use serde_json::Value;

use crate::support::{Lab, Sandbox, json};

#[track_caller]
fn returned(sandbox: &Sandbox, call: &str) -> Value {
    let run = sandbox.push(&format!("call '*' {call} --out json")).exits(0);
    let (_, result) = run.json().as_object().unwrap().iter().next().unwrap();
    result["return"].clone()
}

#[test]
fn a_command_has_a_shell_and_a_return_code_on_the_command_line() {
    let sandbox = Sandbox::new();
    let run = sandbox.push("call local cmd.run 'echo a | tr a b; exit 3' --out json").exits(2);
    assert_eq!(run.json()["local"], json!({ "return": "b", "retcode": 3 }));
    assert_eq!(returned(&sandbox, "cmd.retcode 'exit 3' ignore_retcode=True"), 3);
    assert_eq!(returned(&sandbox, "cmd.run 'echo {{ grains.id }}' template=jinja"), "local");
    assert_eq!(returned(&sandbox, "cmd.run 'echo $HOME' python_shell=False"), "$HOME");
}

#[test]
fn a_bad_call_says_what_is_wrong() {
    let sandbox = Sandbox::new();
    for (call, complaint) in [
        ("file.read", "`path` is required"),
        ("file.read /a path=/b", "`path` is given twice"),
        ("file.read /a True 3", "too many arguments for file.read(path, binary)"),
        ("file.read /a binry=True", "there is no argument `binry`"),
        ("file.read /no/such", "/no/such is not a file"),
        ("cmd.run id clean_env=True", "does not support `clean_env`"),
        ("cp.get_file salt://../roster /no/such", "source not found"),
    ] {
        let run = sandbox.push(&format!("call local {call}"));
        assert_ne!(run.status, Some(0), "{run}");
        run.prints(complaint);
    }
    sandbox.push("call local file.raed /a").exits(1).warns("did you mean 'file.read'?");
}

#[test]
fn a_function_that_push_lacks_refuses_the_run_before_it_starts() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "site.sls",
        "
        {{ grains.sandbox }}/made: file.directory
        fetch:
          module.run:
            - s3.get: [bucket: a]
    ",
    );
    sandbox.push("apply site.sls").exits(1).prints("push has no function s3.get");
    assert!(!sandbox.path("made").exists());
}

#[test]
fn the_pillar_is_checked_for_keys_and_types() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "site.sls",
        "
        good:
          test.check_pillar: [integer: port, listing: ['site:names'], dictionary: site]
        bad:
          test.check_pillar: [string: port, present: [site, nothing]]
    ",
    );
    let run =
        sandbox.push("apply site.sls --pillar '{port: 80, site: {names: []}}' --out json").exits(2);
    assert_eq!(run.state("local", "good")["result"], true);
    assert_eq!(
        run.state("local", "bad")["comment"],
        "Pillar key nothing is missing\nPillar key port is a number, not text"
    );
}

/// Answers `/echo` with the request, as JSON; redirects `/old` there; and has nothing else.
fn serve_http() -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for stream in listener.incoming() {
            let mut stream = BufReader::new(stream.unwrap());
            let lines = stream.by_ref().lines().map(Result::unwrap);
            let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
            let length = head.iter().find_map(|line| line.strip_prefix("Content-Length: "));
            let mut data = String::new();
            let mut body = stream.by_ref().take(length.map_or(0, |length| length.parse().unwrap()));
            body.read_to_string(&mut data).unwrap();
            let (status, body) = match head[0].split([' ', '?']).nth(1) {
                Some("/echo") => (
                    "200 OK\r\nContent-Type: application/json",
                    json!({ "head": head, "data": data }).to_string(),
                ),
                Some("/old") => ("302 Found\r\nLocation: /echo", "moved".into()),
                _ => ("404 Not Found", "HTTP/1.1 200 OK\r\n\r\n".into()),
            };
            let length = body.len();
            write!(
                stream.get_mut(),
                "HTTP/1.1 {status}\r\nConnection: close\r\nContent-Length: {length}\r\n\r\n{body}"
            )
            .unwrap();
        }
    });
    url
}

#[test]
fn filters_that_look_at_the_host_ask_it() {
    let sandbox = Sandbox::new();
    sandbox.write("one", "one\n").write(
        "site.sls",
        "
        asked:
          test.nop:
            - which: {{ ['sh' | which, 'no-such-program' | which] | json }}
            - hash: {{ (grains.sandbox ~ '/one') | file_hashsum }}
            - md5: {{ (grains.sandbox ~ '/one') | file_hashsum('md5') }}
            - uid: {{ 'root' | get_uid }}
        ",
    );
    let run = sandbox.push("show site.sls --out json").exits(0);
    let asked = &run.json()["local"][0];
    assert!(asked["which"][0].as_str().unwrap().ends_with("/sh") && asked["which"][1].is_null());
    for (key, program) in [("hash", "sha256sum"), ("md5", "md5sum")] {
        let digest = sandbox.sh(&format!("{program} <one | cut -d' ' -f1")).stdout;
        assert_eq!(asked[key], digest.trim());
    }
    assert_eq!(asked["uid"], 0);
    assert_eq!(returned(&sandbox, "file.group_to_gid root"), 0);
    assert_eq!(returned(&sandbox, "file.user_to_uid no-such-user"), "");
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn a_host_makes_http_requests() {
    Lab::hosts(1).run(|lab| {
        let url = serve_http();
        let options = r#"method=PUT data='@a "b" \c' params='{q: x y}' username=u password=p header_dict='{X-A: b}'"#;
        let echo = returned(lab, &format!("http.query {url}/echo decode=True {options}"));
        assert_eq!(echo["dict"]["data"], r#"@a "b" \c"#);
        for line in ["PUT /echo?q=x+y HTTP/1.1", "Authorization: Basic dTpw", "X-A: b"] {
            assert!(echo["dict"]["head"].as_array().unwrap().contains(&json!(line)), "{echo}");
        }
        let moved = returned(lab, &format!("http.query {url}/old method=POST data=a status=True decode=True"));
        assert_eq!((&moved["status"], &moved["dict"]["head"][0]), (&json!(200), &json!("GET /echo HTTP/1.1")));
        assert_eq!(
            returned(lab, &format!("http.query {url}/none")),
            json!({ "status": 404, "error": "HTTP 404: Not Found", "body": "HTTP/1.1 200 OK\r\n\r\n" })
        );
        assert_eq!(returned(lab, "http.query http://127.0.0.1:1 status=True")["status"], 0);
        lab.write("site.sls", &format!("a: {{test.nop: [name: 'is {{{{ (\"{url}/none\" | http_query).status }}}}']}}"));
        lab.push("show site.sls").exits(0).prints("is 404");
        lab.push(&format!("call h1 cp.get_url {url}/none")).exits(2).prints("404");
    });
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn a_host_looks_up_names_and_keys() {
    Lab::hosts(1).run(|lab| {
        let host = lab.host("h1");
        let entries = returned(lab, "ssh.recv_known_host_entries 127.1.0.2 enc=ed25519 hash_known_hosts=False fingerprint_hash_type=md5");
        let own = host.sh("ssh-keygen -y -f /etc/ssh/ssh_host_ed25519_key | ssh-keygen -l -E md5 -f -");
        assert!(own.contains(&format!("MD5:{} ", entries[0]["fingerprint"].as_str().unwrap())), "{own} {entries}");

        host.write_program("/usr/local/sbin/dig", r#"
            #!/bin/sh
            case $* in
              '+short -t A -q mail.test.') printf 'alias.test.\n192.0.2.7\n' ;;
              '+short -t MX -q test') echo '10 mail.test.' ;;
              *) echo ';; no servers could be reached'; exit 9 ;;
            esac
        "#);
        assert_eq!(returned(lab, "dig.MX test resolve=True"), json!([["10", "192.0.2.7"]]));
        lab.push("call h1 dig.A other.test").exits(2).prints("no servers could be reached");

        let first = returned(lab, "dnsutil.serial zone update=True");
        let second = returned(lab, "dnsutil.serial zone update=True");
        assert!(second.as_str() > first.as_str());
        assert_eq!(returned(lab, "grains.get dnsserial_zone"), second);
    });
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn functions_work_on_busybox() {
    Lab::hosts(1).busybox().run(|lab| {
        lab.write("hello.sh", "#!/bin/sh\necho \"hello $1\"\n");
        for (call, value) in [
            ("cmd.which sh", json!("/bin/sh")),
            ("file.touch /srv/-a mtime=1000000000", json!(true)),
            ("file.set_mode /srv/-a 640", json!("0640")),
            ("file.symlink src=-a path=/srv/link", json!(true)),
            ("file.rename /srv/link /srv/b", json!(true)),
            ("file.chown /srv/b root root", json!(null)),
            ("file.get_mode /srv/b", json!("0640")),
            ("file.readdir /srv", json!([".", "..", "-a", "b"])),
            ("file.get_hash /srv/b md5", json!("d41d8cd98f00b204e9800998ecf8427e")),
            ("archive.tar cvf /tmp/a.tar '*' cwd=/srv", json!(["./-a", "b"])),
            ("user.list_users", json!(["root"])),
            ("dnsutil.A h1", json!(["127.1.0.2"])),
            ("network.ping 127.0.0.1 return_boolean=True", json!(true)),
        ] {
            assert_eq!(returned(lab, call), value, "{call}");
        }
        assert_eq!(returned(lab, "cmd.script salt://hello.sh you")["stdout"], "hello you");
        assert_eq!(returned(lab, "file.stats /srv/b")["mtime"], 1e9);
        assert!(returned(lab, "status.uptime")["seconds"].as_u64() > Some(0));
        assert_eq!(returned(lab, "status.meminfo")["MemTotal"]["unit"], "kB");
        assert!(returned(lab, "disk.usage")["/"]["available"].is_string());
    });
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn a_reboot_that_does_not_happen_is_no_success() {
    Lab::hosts(1).run(|lab| {
        let host = lab.host("h1");
        host.write_program("/usr/local/sbin/shutdown", "#!/bin/sh\necho inhibited >&2; exit 1\n");
        lab.push("call h1 system.reboot").exits(2).prints("inhibited");

        host.write_program("/usr/local/sbin/shutdown", "#!/bin/sh\necho \"$*\" >>/srv/log\n");
        lab.write("site.sls", "restart: {system.reboot: [timeout: 3]}");
        lab.push("apply site.sls --test").exits(0);
        lab.push("apply site.sls").exits(3).prints("new boot id");
        assert_eq!(host.read("/srv/log"), "-r now\n");
    });
}
