//! `status.*` and `disk.usage`

use itertools::Itertools;
use push_transport::{Library, Script};
use push_value::{Map, map};

use super::shell::output;
use crate::args::{Arguments, Function};
use crate::host::{Action, Returned};
use crate::result::Error;

static UPTIME: Library = Library::new("uptime", include_str!("uptime.sh"));

pub(crate) const FUNCTIONS: &[Function] = &[
    Function::new("disk.usage()", "How full each file system is, by mount point.", |_| {
        Action::new(|host| async move {
            Ok(usage(&host.run_tool(Script::program("df").arg("-Pk")).await?))
        })
    }),
    Function::new("status.loadavg()", "The load over 1, 5 and 15 minutes.", |_| {
        reading(file("/proc/loadavg"), load)
    }),
    Function::new("status.meminfo()", "What `/proc/meminfo` says.", |_| {
        reading(file("/proc/meminfo"), |text| {
            text.lines().map(memory_line).collect::<Option<Map>>()
        })
    }),
    Function::new("status.nproc()", "The number of processors.", |_| {
        reading(Script::program("nproc"), |text| text.parse::<u32>().ok())
    }),
    Function::new("status.time(format)", "The time on the host.", time),
    Function::new("status.uptime()", "How long the host has been up, and since when.", |_| {
        reading(Script::call(&UPTIME, "read_uptime"), uptime)
    }),
    Function::new("status.version()", "The kernel's full version.", |_| {
        Action::asking(file("/proc/version"), |reply| output(&reply))
    }),
];

fn file(path: &str) -> Script {
    Script::program("cat").arg(path)
}

fn reading<T: Into<Returned> + 'static>(script: Script, parse: fn(&str) -> Option<T>) -> Action {
    Action::asking(script, move |reply| {
        let text = output(&reply)?;
        parse(&text)
            .ok_or_else(|| Error::Failed(format!("the host gave an unexpected answer: {text}")))
    })
}

fn time(arguments: &mut Arguments) -> Action {
    let format = arguments.text("format", "A format for strftime.");
    let format = format.as_deref().unwrap_or("%A, %d. %B %Y %I:%M%p");
    let script = Script::program("date").arg(format!("+{}", format.replace("%f", "%6N")));
    Action::asking(script, |reply| output(&reply))
}

fn load(text: &str) -> Option<Map> {
    let loads = ["1-min", "5-min", "15-min"].into_iter().zip(text.split(' '));
    loads.map(|(span, load)| Some((span, load.parse::<f64>().ok()?))).collect()
}

fn memory_line(line: &str) -> Option<(&str, Map)> {
    let (name, amount) = line.split_once(':')?;
    Some((name, ["value", "unit"].into_iter().zip(amount.split_whitespace()).collect()))
}

fn uptime(text: &str) -> Option<Map> {
    let numbers = text.split_whitespace().map_while(|number| number.parse::<i64>().ok());
    let (seconds, now, users) = numbers.collect_tuple()?;
    let since = jiff::Timestamp::from_second(now.checked_sub(seconds)?).ok()?;
    Some(map! {
        "seconds" => seconds,
        "since_iso" => since.strftime("%FT%T").to_string(),
        "since_t" => since.as_second(),
        "days" => seconds / 86400,
        "time" => format!("{}:{}", seconds % 86400 / 3600, seconds % 3600 / 60),
        "users" => users,
    })
}

fn usage(text: &str) -> Map {
    let row = |line: &str| {
        let words = line.split_whitespace().collect_vec();
        // Both the first column and the last may hold spaces.
        let share = words.iter().skip(4).position(|word| word.ends_with('%') || *word == "-")? + 4;
        let (device, rest) = words.split_at(share - 3);
        let columns =
            ["1K-blocks", "used", "available", "capacity"].into_iter().zip(rest.iter().copied());
        let mut details = map! { "filesystem" => device.join(" ") };
        details.extend(Map::from_iter(columns));
        Some((rest.get(4..)?.join(" "), details))
    };
    text.lines().skip(1).filter_map(row).collect()
}
