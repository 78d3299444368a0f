//! Many host ids in few characters: `web[001-480], db1`. `-H` reads that spelling back.

use indexmap::IndexMap;
use itertools::Itertools;

use super::page::count;

/// So few ids are easier to read, and to search for, in full.
pub(crate) const MAX_UNFOLDED: usize = 3;

/// Ids that differ in one number: `before[RANGES]after`. With no ranges, it is one id.
struct Series {
    before: String,
    /// Each with the count of its hosts.
    ranges: Vec<(String, usize)>,
    after: String,
}

/// All of the hosts.
pub(crate) fn folded(hosts: &[impl AsRef<str>]) -> String {
    abbreviated(hosts, usize::MAX)
}

/// The hosts in about `room` characters, with a count of those that did not fit.
pub(crate) fn abbreviated(hosts: &[impl AsRef<str>], room: usize) -> String {
    let mut groups: IndexMap<Vec<&str>, Vec<Vec<&str>>> = IndexMap::new();
    for pieces in hosts.iter().map(|host| pieces(host.as_ref())) {
        groups.entry(pieces.iter().copied().step_by(2).collect()).or_default().push(pieces);
    }
    let (mut text, mut named) = (String::new(), 0);
    for series in groups.values().flat_map(|group| fold_group(group)) {
        let (name, size) = series.spell(room.saturating_sub(text.len()));
        let fits = named == 0 || text.len() + name.len() <= room;
        if fits {
            text += if named > 0 { ", " } else { "" };
            text += &name;
            named += size;
        }
        if !fits || size < series.size() {
            return format!("{text} and {}", count(hosts.len() - named, "other"));
        }
    }
    text
}

/// Text and numbers in turn, beginning and ending with text: `web`, `01`, `.dc`, `2` and nothing.
fn pieces(mut id: &str) -> Vec<&str> {
    let mut pieces = Vec::new();
    while let Some(start) = id.find(|c: char| c.is_ascii_digit()) {
        let (text, rest) = id.split_at(start);
        id = rest.trim_start_matches(|c: char| c.is_ascii_digit());
        pieces.extend([text, &rest[..rest.len() - id.len()]]);
    }
    pieces.push(id);
    pieces
}

/// Ids that differ only in their numbers, folded on whichever number gives the shortest text.
fn fold_group(group: &[Vec<&str>]) -> Vec<Series> {
    let numbers = (1..group.first().map_or(0, Vec::len)).step_by(2);
    let length =
        |all: &Vec<Series>| all.iter().map(|it| it.spell(usize::MAX).0.len() + 2).sum::<usize>();
    let shortest = numbers.map(|position| fold_on(group, position)).min_by_key(length);
    shortest.unwrap_or_else(|| group.iter().map(|pieces| Series::single(pieces.concat())).collect())
}

fn fold_on(group: &[Vec<&str>], position: usize) -> Vec<Series> {
    let mut numbers: IndexMap<_, Vec<&str>> = IndexMap::new();
    for pieces in group {
        let around = (pieces[..position].concat(), pieces[position + 1..].concat());
        numbers.entry(around).or_default().push(pieces[position]);
    }
    let mut all = Vec::new();
    for ((before, after), numbers) in numbers {
        if numbers.len() <= MAX_UNFOLDED {
            all.extend(numbers.iter().map(|it| Series::single(format!("{before}{it}{after}"))));
        } else {
            all.push(Series { before, ranges: ranges(&numbers), after });
        }
    }
    all
}

impl Series {
    fn single(id: String) -> Self {
        Self { before: id, ranges: Vec::new(), after: String::new() }
    }

    fn size(&self) -> usize {
        self.ranges.iter().map(|(_, size)| size).sum::<usize>().max(1)
    }

    /// With as many ranges as fit, and at least one; and how many hosts that names.
    fn spell(&self, room: usize) -> (String, usize) {
        let Some(((first, mut size), rest)) =
            self.ranges.split_first().map(|(it, rest)| (it.clone(), rest))
        else {
            return (self.before.clone(), 1);
        };
        let mut text = format!("{}[{first}", self.before);
        for (range, hosts) in rest {
            if text.len() + range.len() + self.after.len() + 2 > room {
                break;
            }
            text.extend([",", range]);
            size += hosts;
        }
        (format!("{text}]{}", self.after), size)
    }
}

/// `1-3,07-10`. The first number of a range sets the width of the others.
fn ranges(numbers: &[&str]) -> Vec<(String, usize)> {
    let successor = |first: &str, last: &str| {
        let next = last.parse::<u32>().ok()?.checked_add(1)?;
        Some(format!("{next:0width$}", width = first.len()))
    };
    let ranges = numbers.iter().sorted_by_key(|it| (it.len(), **it)).map(|it| (*it, *it, 1));
    let ranges = ranges.coalesce(|range @ (first, last, size), next| {
        match successor(first, last).is_some_and(|successor| successor == next.0) {
            true => Ok((first, next.0, size + 1)),
            false => Err((range, next)),
        }
    });
    let spell =
        |first: &str, last| if first == last { first.into() } else { format!("{first}-{last}") };
    ranges.map(|(first, last, size)| (spell(first, last), size)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fold(ids: &str) -> String {
        folded(&ids.split(' ').collect_vec())
    }

    #[test]
    fn numbers_fold_into_ranges_that_keep_their_width() {
        let fleet = (1..=480).map(|number| format!("web{number:03}")).collect_vec();
        assert_eq!(folded(&fleet), "web[001-480]");
        assert_eq!(fold("h8 h11 h9 h10 h2 db"), "h[2,8-11], db");
        assert_eq!(fold("a1 a2 a03 a04 a5"), "a[1-2,5,03-04]");
        assert_eq!(fold("w1.dc2 w2.dc2 w3.dc2 w4.dc2 w1.dc3"), "w[1-4].dc2, w1.dc3");
        assert_eq!(fold("10.0.0.1 10.0.0.2 10.0.0.3 10.0.0.4"), "10.0.0.[1-4]");
        assert_eq!(
            fold("n4294967294 n4294967295 n4294967296 n0"),
            "n[0,4294967294-4294967295,4294967296]"
        );
        assert_eq!(fold("web2 web1 é9"), "web2, web1, é9");
    }

    #[test]
    fn hosts_that_do_not_fit_are_counted() {
        let hosts = ["alpha", "beta", "h1", "h2", "h3", "h4", "gamma"];
        assert_eq!(abbreviated(&hosts, 12), "alpha, beta and 5 others");
        assert_eq!(abbreviated(&hosts, 0), "alpha and 6 others");
        let odd = (1..100).step_by(2).map(|number| format!("h{number}")).collect_vec();
        assert_eq!(abbreviated(&odd, 10), "h[1,3,5,7] and 46 others");
    }
}
