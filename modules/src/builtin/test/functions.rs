//! `test.*`

use push_value::{Value, map};

use crate::args::{Arguments, Function};
use crate::host::{Action, Host, Returned};
use crate::result::Error;

pub(crate) const FUNCTIONS: &[Function] = &[
    Function::new("test.arg(*args)", "The arguments, as they were understood.", |arguments| {
        let args = arguments.value("args", "Anything.").cloned().unwrap_or(Value::List(Vec::new()));
        given(map! { "args" => args, "kwargs" => arguments.rest() })
    }),
    Function::new("test.echo(text)", "Its argument.", |arguments| {
        given(arguments.required_value("text", "Anything."))
    }),
    Function::new("test.exception(message)", "Fails.", |arguments| {
        let message = arguments.text("message", "The error.").unwrap_or("Test Exception".into());
        Action::local(|_| Err::<Value, _>(Error::Failed(message)))
    }),
    Function::new("test.false()", "False.", |_| given(false)),
    Function::new("test.ping()", "True, from a host that has answered the login.", |_| given(true)),
    Function::new(
        "test.provider(module)",
        "The name of the back end that Salt would use for a module on this host.",
        |arguments| {
            let module = arguments.required("module", "Such as `service`.");
            Action::local(move |host| Ok(provider(host, &module).to_owned()))
        },
    ),
    Function::new("test.retcode(code)", "True, with a return code.", |arguments| {
        let retcode = arguments.number("code", "The return code. By default 42.").unwrap_or(42);
        Action::local(move |_| Ok(Returned { value: true.into(), retcode }))
    }),
    Function::new("test.sleep(length)", "Waits, and gives true.", sleep),
    Function::new("test.true()", "True.", |_| given(true)),
    Function::new("test.version()", "The release of Salt that push behaves like.", |_| {
        Action::local(|host| Ok(host.grains().get("saltversion")))
    }),
];

fn given(value: impl Into<Value>) -> Action {
    let value = value.into();
    Action::local(|_| Ok(value))
}

fn sleep(arguments: &mut Arguments) -> Action {
    arguments.required("length", "Seconds.");
    let length = arguments.seconds("length", "Seconds.").unwrap_or_default();
    Action::new(move |_| async move {
        tokio::time::sleep(length).await;
        Ok(true)
    })
}

fn provider<'m>(host: &Host, module: &'m str) -> &'m str {
    let family = host.grains().get("os_family").unwrap_or_default().to_string();
    let has_systemd = host.grains().get("init") == Some("systemd".into());
    match (module, family.as_str()) {
        ("service", _) if has_systemd => "systemd_service",
        ("service", "Debian") => "debian_service",
        ("service", "RedHat" | "Suse") => "rh_service",
        ("service", "Alpine" | "Gentoo") => "gentoo_service",
        ("service", _) => "linux_service",
        ("pkg", "Debian") => "aptpkg",
        ("pkg", "RedHat") => "yumpkg",
        ("pkg", "Suse") => "zypperpkg",
        ("pkg", "Arch") => "pacmanpkg",
        ("pkg", "Alpine") => "apkpkg",
        ("pkg", _) => "",
        ("user", _) => "useradd",
        ("group", _) => "groupadd",
        ("cmd", _) => "cmdmod",
        _ if host
            .resolver()
            .function_names()
            .iter()
            .any(|name| name.split('.').next() == Some(module)) =>
        {
            module
        }
        _ => "",
    }
}
