//! The states for PostgreSQL and MariaDB, against Debian's servers.

use crate::support::{Host, Lab, json};

/// Every way out of a quoted name or value, in SQL, in the clients and in a shell.
const ODD: &str = "-a'b\"c`d\\e :f $(g);\n\\! h é";

fn start_postgres(host: &Host) {
    host.sh("pg_ctlcluster $(ls /etc/postgresql) main start -o '-c fsync=off' >/dev/null 2>&1");
}

fn psql(host: &Host, sql: &str) -> String {
    host.write("/srv/query", sql);
    host.sh("cd /; runuser -u postgres -- psql -qAt -v ON_ERROR_STOP=1 </srv/query")
}

fn start_mariadb(host: &Host) {
    host.sh("
        options='--no-defaults --user=root --datadir=/srv/db --innodb-log-file-size=4M --innodb-buffer-pool-size=8M'
        mariadb-install-db $options --skip-test-db --skip-name-resolve >/dev/null 2>&1
        mkdir /run/mysqld
        setsid mariadbd $options --skip-networking --socket=/run/mysqld/mysqld.sock >/dev/null 2>&1 &
    ");
    crate::support::wait_until("MariaDB answers", || {
        host.try_sh("mariadb -e 'DO 1'").status == Some(0)
    });
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn odd_names_stay_text_in_postgres() {
    Lab::hosts(1).run(|lab| {
        let (host, odd) = (lab.host("h1"), json!(ODD));
        start_postgres(&host);
        lab.write("site.sls", &format!("
            role: {{postgres_user.present: [name: {odd}, password: {odd}, encrypted: False]}}
            database: {{postgres_database.present: [name: {odd}]}}
            grant: {{postgres_privileges.present: [name: {odd}, object_name: {odd}, object_type: database, privileges: [ALL], grant_option: True]}}
            schema: {{postgres_schema.present: [name: {odd}, dbname: {odd}, db_host: 127.0.0.1, db_user: {odd}, db_password: {odd}]}}
        "));
        assert_eq!(lab.converge().changed("h1"), ["role", "database", "grant", "schema"]);
        assert_eq!(psql(&host, "SELECT datname FROM pg_database WHERE oid > 16000"), format!("{ODD}\n"));

        lab.write("site.sls", &format!("
            database: {{postgres_database.absent: [name: {odd}]}}
            role: {{postgres_user.absent: [name: {odd}]}}
        "));
        assert_eq!(lab.converge().changed("h1"), ["database", "role"]);
        lab.write("site.sls", &format!("gone-with-it: {{postgres_schema.absent: [dbname: {odd}]}}"));
        assert!(lab.converge().changed("h1").is_empty());
    });
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn postgres_grants_converge_and_questions_share_one_client() {
    Lab::hosts(1).run(|lab| {
        let host = lab.host("h1");
        start_postgres(&host);
        psql(&host, "CREATE TABLE a (id serial); CREATE TABLE b (); CREATE FUNCTION f(int, text) RETURNS int AS 'SELECT 1' LANGUAGE sql");
        lab.push("call h1 postgres.user_create app rolepassword=sesame connlimit=3").exits(0).prints("True");
        lab.push("call h1 postgres.user_exists app").exits(0).prints("True");
        lab.push("call h1 postgres.db_exists app").prints("False");
        lab.write("site.sls", "
            tables: {postgres_privileges.present: [name: app, object_name: ALL, object_type: table, privileges: [ALL]]}
            sequence: {postgres_privileges.present: [name: app, object_name: a_id_seq, object_type: sequence, privileges: [usage]]}
            function: {postgres_privileges.absent: [name: public, object_name: 'f(integer, text)', object_type: function, privileges: [EXECUTE]]}
            app: {postgres_user.present: [password: sesame]}
            citext: {postgres_extension.present: [ext_version: '1.4']}
        ");
        assert_eq!(lab.converge().changed("h1"), ["tables", "sequence", "function", "citext"]);
        let held = "SELECT has_table_privilege('app', 'b', 'truncate'), has_sequence_privilege('app', 'a_id_seq', 'usage'), \
                    has_function_privilege('app', 'f(int, text)', 'execute'), rolconnlimit FROM pg_roles WHERE rolname = 'app'";
        assert_eq!(psql(&host, held), "t|t|f|3\n");

        host.write_program("/usr/local/bin/psql", "#!/bin/sh\necho started >>/tmp/clients\nexec /usr/bin/psql \"$@\"\n");
        lab.push("apply site.sls").exits(0);
        assert_eq!(host.read("/tmp/clients"), "started\n");

        lab.write("site.sls", "citext: {postgres_extension.present: [ext_version: '1.6']}");
        assert_eq!(lab.converge().state("h1", "citext")["changes"], json!({ "citext": "Upgraded" }));
    });
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn a_server_that_is_down_is_not_taken_for_empty() {
    Lab::hosts(1).run(|lab| {
        lab.write("site.sls", "{one: postgres_user.absent, two: mysql_database.absent}");
        assert_eq!(
            lab.push("apply site.sls --test --out json").exits(0).changed("h1"),
            ["one", "two"]
        );
        let run = lab.push("apply site.sls --out json").exits(2);
        for state in run.states("h1") {
            assert!(
                state["result"] == false && state["comment"].to_string().contains("socket"),
                "{run}"
            );
        }
    });
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn a_postgres_cluster_comes_and_goes() {
    Lab::hosts(1).run(|lab| {
        let version = lab.host("h1").sh("ls /etc/postgresql");
        let site = |function, more| {
            format!("second: {{postgres_cluster.{function}: [version: {}{more}]}}", version.trim())
        };
        lab.write("site.sls", &site("present", ", port: 5544, locale: C, data_checksums: True"));
        assert_eq!(lab.converge().changed("h1"), ["second"]);
        lab.write("site.sls", &site("present", ", port: 5545"));
        lab.push("apply site.sls").exits(2).prints("has port 5544");
        lab.write("site.sls", &site("absent", ""));
        assert_eq!(lab.converge().changed("h1"), ["second"]);
    });
}

#[test]
#[ignore = "needs root and sshd: use tests/run"]
fn mariadb_users_databases_and_grants_converge() {
    Lab::hosts(1).run(|lab| {
        let (host, odd) = (lab.host("h1"), json!(ODD));
        start_mariadb(&host);
        host.sh("mariadb -e 'CREATE DATABASE old CHARSET latin1; CREATE TABLE old.t (a int, b int)'");
        lab.write("site.sls", &format!("
            odd-user: {{mysql_user.present: [name: {odd}, password: {odd}]}}
            odd-database: {{mysql_database.present: [name: {odd}]}}
            odd-grant: {{mysql_grants.present: [grant: all, database: {}, user: {odd}, grant_option: True]}}
            app: {{mysql_user.present: [password: sesame]}}
            deploy: {{mysql_user.present: [unix_socket: True]}}
            my_shop: {{mysql_database.present: [character_set: utf8, collate: utf8_bin]}}
            old: {{mysql_database.present: [character_set: utf8mb4]}}
            writing: {{mysql_grants.present: [grant: 'select,  Insert', database: my_shop.*, user: app]}}
            columns: {{mysql_grants.present: [grant: 'update (a, b)', database: old.t, user: app]}}
            watching: {{mysql_grants.present: [grant: replication client, database: '*.*', user: app]}}
        ", json!(format!("{ODD}.*"))));
        assert_eq!(lab.converge().changed("h1").len(), 10);
        assert_eq!(
            host.sh("MYSQL_PWD=sesame mariadb -u app -Nre 'SHOW GRANTS' | sed 's/ TO .*//; s/`[ab]`/_/g'; runuser -u deploy -- mariadb -Ne 'SELECT 1'"),
            "GRANT BINLOG MONITOR ON *.*\nGRANT SELECT, INSERT ON `my\\_shop`.*\nGRANT UPDATE (_, _) ON `old`.`t`\n1\n"
        );

        let login = format!("connection_user: {odd}, connection_pass: {odd}");
        lab.write("site.sls", &format!("
            odd-database: {{mysql_database.absent: [name: {odd}, {login}]}}
            reading: {{mysql_grants.absent: [grant: insert, database: my_shop.*, user: app]}}
            only: {{mysql_grants.present: [grant: select, database: old.t, user: app, revoke_first: True]}}
            deploy: mysql_user.absent
        "));
        assert_eq!(lab.converge().changed("h1").len(), 4);
        assert_eq!(
            host.sh("mariadb -Nre 'SHOW GRANTS FOR app@localhost' | sed '1d; s/ TO .*//'"),
            "GRANT SELECT ON `my\\_shop`.*\nGRANT SELECT ON `old`.`t`\n"
        );

        lab.write("site.sls", "root: {mysql_user.present: [password: open]}");
        assert_eq!(lab.converge().state("h1", "root")["changes"], json!({ "root": "Updated" }));
        host.try_sh("mariadb -e 'DO 1'").exits(1);
    });
}
