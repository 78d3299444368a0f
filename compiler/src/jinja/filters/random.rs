//! `random.*`, and the filters that draw lots.
//!
//! Trees seed these to spread cron jobs over a fleet, so a seed gives the same numbers as in Python.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use rand_mt::Mt;
use sha2::{Digest, Sha512};

use super::digests::hex_digest;
use crate::python::{
    Argument, Arguments, Builtin, Python, Result, Undefined, Value, View, fail, item, limits, list,
};

pub(crate) const FILTERS: &[(&str, Builtin)] = &[
    ("random", choice),
    ("random_sample", sample),
    ("random_shuffle", shuffle),
    ("random_str", random_base64),
    ("random_hash", random_hash),
    ("rand_str", random_hash),
    ("gen_mac", mac_address),
];

enum Generator {
    Seeded(Box<Mt>),
    System,
}

impl Generator {
    fn new(seed: &Value) -> Result<Self> {
        let big_endian = match seed.view() {
            View::None => return Ok(Self::System),
            View::Str(text) => [text.as_bytes(), &Sha512::digest(text)].concat(),
            other => other
                .whole_number()
                .ok_or_else(|| seed.unexpected("a string or an integer as the seed"))?
                .unsigned_abs()
                .to_be_bytes()
                .to_vec(),
        };
        let start = big_endian.iter().position(|byte| *byte != 0).unwrap_or(big_endian.len() - 1);
        let words = big_endian[start..]
            .rchunks(4)
            .map(|word| word.iter().fold(0, |sum, byte| sum << 8 | u32::from(*byte)));
        Ok(Self::Seeded(Box::new(Mt::new_with_key(words))))
    }

    fn word(&mut self) -> Result<u32> {
        limits::spend_on_items(8)?;
        match self {
            Self::Seeded(twister) => Ok(twister.next_u32()),
            Self::System => Ok(rand::random()),
        }
    }

    /// Python's `randrange(limit)`.
    fn below(&mut self, limit: i128) -> Result<i128> {
        let bits =
            limit.checked_ilog2().ok_or_else(|| fail("there is nothing to choose from"))? + 1;
        loop {
            let mut number = 0;
            for low in (0..bits).step_by(32) {
                number |= i128::from(self.word()? >> 32_u32.saturating_sub(bits - low)) << low;
            }
            if number < limit {
                return Ok(number);
            }
        }
    }

    fn index(&mut self, length: usize) -> Result<usize> {
        self.below(length as i128).map(|index| index as usize)
    }
}

fn choice(call: Arguments) -> Result {
    let mut items = call.only()?.items()?;
    if items.is_empty() {
        return Ok(Undefined::because("an empty sequence has no random item"));
    }
    Ok(items.swap_remove(Generator::System.index(items.len())?))
}

fn draw(mut pool: Vec<Value>, count: usize, seed: &Argument) -> Result {
    if count > pool.len() {
        return Err(fail("the sample is larger than the list"));
    }
    let seed = seed.given().map(|seed| hex_digest("sha512", seed.bytes()?));
    let mut generator = Generator::new(&seed.transpose()?.into())?;
    // From a long list Python draws until it has enough different items.
    let table = if count > 5 { (3 * count).next_power_of_two() } else { 0 };
    let is_long = pool.len() > 21 + (table << (table.trailing_zeros() % 2));
    let (mut drawn, mut seen) = (Vec::new(), std::collections::HashSet::new());
    while drawn.len() < count {
        let index = generator.index(pool.len())?;
        if !is_long {
            drawn.push(pool.swap_remove(index));
        } else if seen.insert(index) {
            drawn.push(pool[index].clone());
        }
    }
    list(drawn)
}

pub(crate) fn sample(call: Arguments) -> Result {
    let [value, size, seed] = call.bind(["value", "size", "seed"])?;
    draw(value.items()?, size.size()?, &seed)
}

pub(crate) fn shuffle(call: Arguments) -> Result {
    let [value, seed] = call.bind(["value", "seed"])?;
    let items = value.items()?;
    let count = items.len();
    draw(items, count, &seed)
}

fn string_of(chars: &[char], length: usize) -> Result {
    let picks = (0..length).map(|_| Ok(chars[Generator::System.index(chars.len())?]));
    picks.collect::<Result<String>>().map(Value::from)
}

fn random_base64(call: Arguments) -> Result {
    let chars: Vec<_> = base64::alphabet::STANDARD.as_str().chars().collect();
    string_of(&chars, call.bind(["size"])?[0].size_or(32)?)
}

fn random_hash(call: Arguments) -> Result {
    let [size, algorithm] = call.bind(["size", "hash_type"])?;
    let number = Generator::System.below(size.int_or(9_999_999_999)?.saturating_add(1))?;
    hex_digest(algorithm.str_or("md5")?, number.to_string().as_bytes())
}

fn mac_address(call: Arguments) -> Result {
    let [a, b, c, _] = Generator::System.word()?.to_le_bytes();
    Ok(format!("{}:{a:02X}:{b:02X}:{c:02X}", call.bind(["prefix"])?[0].str_or("AC:DE:48")?).into())
}

pub(crate) fn password(call: Arguments) -> Result {
    let [length, chars, lower, upper, digits, punctuation, spaces, printable] = call.bind([
        "length",
        "chars",
        "lowercase",
        "uppercase",
        "digits",
        "punctuation",
        "whitespace",
        "printable",
    ])?;
    type Class = fn(&char) -> bool;
    let classes: [(bool, Class); 5] = [
        (lower.flag_or(true)?, char::is_ascii_lowercase),
        (upper.flag_or(true)?, char::is_ascii_uppercase),
        (digits.flag_or(true)?, char::is_ascii_digit),
        (punctuation.flag_or(true)?, char::is_ascii_punctuation),
        (spaces.flag()?, |c| c.is_whitespace()),
    ];
    let printable = printable.flag()?;
    let pool: Vec<char> = match chars.str_or("")? {
        chars if !chars.is_empty() && !printable => chars.chars().collect(),
        _ => ('\0'..='~')
            .filter(|c| classes.iter().any(|(wanted, has)| (*wanted || printable) && has(c)))
            .collect(),
    };
    string_of(&pool, length.or(20).text()?.parse().map_err(|_| length.unexpected("a length"))?)
}

pub(crate) fn integer(call: Arguments) -> Result {
    let [start, end, seed] = call.bind(["start", "end", "seed"])?;
    let (start, end) = (start.int_or(1)?, end.int_or(10)?);
    Ok((start
        + Generator::new(&seed.or(()))?.below(end.saturating_sub(start).saturating_add(1))?)
    .into())
}

/// Without a `hash`, the seed is the host's id.
pub(crate) fn seeded(grains: &Value, call: Arguments) -> Result {
    let [range, seed] = call.bind(["range", "hash"])?;
    let seed = seed.given().map_or_else(|| item(grains, &"id".into()), |it| Ok(it.or(())))?;
    Generator::new(&seed)?.below(range.int_or(10)?).map(Value::from)
}

pub(crate) fn encode(call: Arguments) -> Result {
    let [value, encoder] = call.bind(["value", "encoder"])?;
    match encoder.str_or("base64")? {
        "base64" => Ok(STANDARD.encode(value.bytes()?).into()),
        other => Err(fail(format!("the encoder '{other}' is not supported: only base64 is"))),
    }
}
