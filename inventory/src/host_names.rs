//! Host names as people type them: in lists, with ports, and with ranges such as `web[01-10,15]`, or
//! in Ansible's spelling `web[01:10:2]`.

use std::net::Ipv6Addr;

use itertools::Itertools;

pub(crate) const MAX_HOSTS: usize = 100_000;

/// Whether `text` could name a machine or a user, and could not pass for an option of `ssh`.
pub(crate) fn is_name(text: &str) -> bool {
    let is_odd = |c: char| c.is_whitespace() || c.is_control();
    !(text.is_empty() || text.starts_with('-') || text.contains(is_odd))
}

pub(crate) fn parse_port(text: &str) -> Option<u16> {
    text.parse().ok().filter(|port| *port != 0)
}

/// The words of a list, which commas or spaces separate, except inside brackets.
pub(crate) fn split(list: &str) -> impl Iterator<Item = &str> {
    let mut in_brackets = false;
    let pieces = list.split(move |c: char| {
        in_brackets = c == '[' || (in_brackets && c != ']');
        !in_brackets && (c == ',' || c.is_whitespace())
    });
    pieces.filter(|piece| !piece.is_empty())
}

/// The hosts and the port of `web[1-3]:22`, `[::1]:22` or `::1`.
pub(crate) fn expand_address(text: &str, dash: char) -> Result<(Vec<String>, Option<u16>), String> {
    let is_ipv6 = |text: &str| {
        let address = text.split_once('%').map_or(text, |(address, _)| address);
        address.parse::<Ipv6Addr>().is_ok()
    };
    let (host, port) = match text.rsplit_once(':') {
        Some((host, port)) if !is_ipv6(text) && !port.contains(']') => {
            let number = parse_port(port).ok_or_else(|| format!("'{port}' is not a port"))?;
            (host, Some(number))
        }
        _ => (text, None),
    };
    let hosts = match host.strip_prefix('[').and_then(|it| it.strip_suffix(']')) {
        Some(address) if is_ipv6(address) => vec![address.to_owned()],
        _ => expand(host, dash)?,
    };
    match hosts.iter().find(|host| !is_name(host)) {
        Some(host) => Err(format!("'{host}' is not a host name")),
        None => Ok((hosts, port)),
    }
}

/// Every name that `pattern` stands for. `dash` is what separates the bounds of a range.
fn expand(pattern: &str, dash: char) -> Result<Vec<String>, String> {
    let mut names = vec![String::new()];
    let mut rest = pattern;
    while let Some((before, after)) = rest.split_once('[') {
        let (ranges, after) = after.split_once(']').ok_or("a '[' is never closed")?;
        let mut words = Vec::new();
        for range in ranges.split(',') {
            let more = members(range.trim(), dash)
                .ok_or_else(|| format!("'{range}' is not a rising range such as 1{dash}9"))?;
            words.extend(more.take(MAX_HOSTS + 1));
            if names.len() * words.len() > MAX_HOSTS {
                return Err(format!("ranges are limited to {MAX_HOSTS} hosts"));
            }
        }
        let pairs = names.iter().cartesian_product(&words);
        names = pairs.map(|(a, b)| format!("{a}{before}{b}")).collect();
        rest = after;
    }
    if rest.contains(']') {
        return Err("a ']' was never opened".into());
    }
    Ok(names.into_iter().map(|name| name + rest).collect())
}

fn members(range: &str, dash: char) -> Option<impl Iterator<Item = String>> {
    let mut parts = range.splitn(3, dash);
    let first = parts.next()?;
    let last = parts.next().unwrap_or(first);
    let step = parts.next().unwrap_or("1").parse().ok();
    let letter = |text: &str| text.parse().ok().filter(char::is_ascii_alphabetic);
    let (start, end, letters) = match (letter(first), letter(last)) {
        (Some(a), Some(z)) if a.is_lowercase() == z.is_lowercase() => (a.into(), z.into(), true),
        _ => (first.parse::<u32>().ok()?, last.parse().ok()?, false),
    };
    let width = first.len();
    let spell = move |number| match char::from_u32(number) {
        Some(letter) if letters => letter.to_string(),
        _ => format!("{number:0width$}"),
    };
    let step = step.filter(|step| *step > 0 && start <= end)?;
    Some((start..=end).step_by(step).map(spell))
}
