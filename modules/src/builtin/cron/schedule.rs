//! When a job runs.

use std::ops::RangeInclusive;

use crate::args::Arguments;

/// Each field's argument, description and the values that `random` draws from.
const FIELDS: [(&str, &str, RangeInclusive<u32>); 5] = [
    (
        "minute",
        "The minute, as cron writes it; or `random`, or a range such as `'5:20'` to draw from once.",
        0..=59,
    ),
    ("hour", "The hour, likewise.", 0..=23),
    ("daymonth", "The day of the month, likewise.", 1..=28),
    ("month", "The month, likewise.", 1..=12),
    ("dayweek", "The day of the week, likewise.", 0..=6),
];

pub(super) struct Schedule(Vec<Field>);

enum Field {
    Fixed(String),
    /// Anything but `*` will do.
    Random(RangeInclusive<u32>),
    Within(RangeInclusive<u32>),
}

impl Schedule {
    pub(super) fn parse(arguments: &mut Arguments) -> Self {
        let fields = FIELDS.map(|(name, about, all)| {
            let field = arguments.typed(name, about, "one word", |value| {
                Field::parse(&value.to_string().to_lowercase(), all)
            });
            field.unwrap_or_else(|| Field::Fixed("*".to_owned()))
        });
        Self(special(arguments).map_or(fields.into(), |special| vec![Field::Fixed(special)]))
    }

    /// The fields to write. What was drawn for `current` stays.
    pub(super) fn over(&self, current: &[String]) -> Vec<String> {
        let current = |index| current.get(index).filter(|_| current.len() == self.0.len());
        let fields = self.0.iter().enumerate();
        fields
            .map(|(index, field)| match (field, current(index)) {
                (Field::Fixed(text), _) => text.clone(),
                (Field::Random(_), Some(drawn)) if drawn != "*" => drawn.clone(),
                (Field::Within(range), Some(drawn))
                    if drawn.parse().is_ok_and(|drawn| range.contains(&drawn)) =>
                {
                    drawn.clone()
                }
                (Field::Random(range) | Field::Within(range), _) => {
                    rand::random_range(range.clone()).to_string()
                }
            })
            .collect()
    }
}

impl Field {
    fn parse(text: &str, all: RangeInclusive<u32>) -> Option<Self> {
        let text = text.trim();
        if let Some((one, other)) = text.split_once(':') {
            let (one, other): (u32, u32) = (one.parse().ok()?, other.parse().ok()?);
            return Some(Self::Within(one.min(other)..=one.max(other)));
        }
        match text {
            "random" => Some(Self::Random(all)),
            text => is_word(text).then(|| Self::Fixed(text.to_owned())),
        }
    }
}

pub(super) fn special(arguments: &mut Arguments) -> Option<String> {
    let about = "A schedule such as `@daily` or `@reboot`, in place of the five fields.";
    arguments.typed("special", about, "a word such as '@daily'", |value| {
        value.as_str().filter(|word| word.starts_with('@') && is_word(word)).map(str::to_owned)
    })
}

fn is_word(text: &str) -> bool {
    !text.is_empty() && !text.contains(char::is_whitespace)
}
