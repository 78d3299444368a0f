//! Names with ranges in them: `web[01-10,15]`, or in Ansible's spelling `web[01:10:2]`.

use itertools::Itertools;

pub(crate) const MAX_HOSTS: usize = 100_000;

/// Every name that `pattern` stands for. `dash` is what separates the bounds of a range.
pub(crate) fn expand(pattern: &str, dash: char) -> Result<Vec<String>, String> {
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
