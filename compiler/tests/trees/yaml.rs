use push_compiler::yaml::{load, stays_text};
use push_value::Value;

use crate::support::assert_mentions;

#[test]
fn plain_scalars_get_salts_types() {
    let cases = "yes=True OFF=False y='y' ~=None None='None' 0644=644 -0644=-420 089='089' \
        0o644='0o644' 0x1F=31 0b11=3 1_000=1000 22:22=1342 80:80='80:80' 01:30='01:30' 000=0 \
        1:30.5=90.5 1.=1.0 .5=0.5 -.5='-.5' 1.0e+3=1000.0 1e3='1e3' 1.0e3='1.0e3' -.inf=-inf \
        1.2.3='1.2.3' 2024-01-02='2024-01-02'";
    for (text, expected) in cases.split(' ').filter_map(|case| case.split_once('=')) {
        assert_eq!(load(text).unwrap().repr().to_string(), expected, "{text}");
    }
}

#[test]
fn bombs_hit_a_stated_limit() {
    let level = |n| format!("k{n}: &k{n} [{}]\n", format!("*k{},", n - 1).repeat(9));
    let aliases = format!("k0: &k0 x\n{}", (1..30).map(level).collect::<String>());
    assert_mentions(load(&aliases).unwrap_err(), &["at most 128 MiB"]);
    assert_mentions(load(&"[".repeat(100_000)).unwrap_err(), &["200 levels"]);
    let nest = |n| format!("k{n}: &k{n} [*k{}]\n", n - 1);
    let nested = format!("k0: &k0 x\n{}", (1..999).map(nest).collect::<String>());
    assert_mentions(load(&nested).unwrap_err(), &["200 levels"]);
    assert_mentions(load("&a [*a]").unwrap_err(), &["no finished anchor"]);
}

fn random_texts(pieces: &'static str, longest: usize) -> impl Iterator<Item = String> {
    let pieces = Vec::from_iter(pieces.split('¦'));
    let mut random = fastrand::Rng::with_seed(7);
    (0..20_000).map(move |_| {
        let count = random.usize(1..longest);
        (0..count).map(|_| pieces[random.usize(..pieces.len())]).collect()
    })
}

#[test]
fn a_number_is_read_back_from_its_own_spelling_and_text_stays_itself() {
    for text in random_texts("0¦1¦7¦9¦59¦_¦:¦.¦-¦+¦e¦e+¦x¦b¦F¦inf¦é", 7) {
        match load(&format!("- {text}")).as_ref().map(Value::as_list) {
            Ok(Some([Value::Int(number)])) => {
                assert!(!stays_text(&text));
                assert_eq!(load(&number.to_string()), Ok(Value::Int(*number)));
            }
            Ok(Some([Value::Str(read)])) => assert!(*read == text && stays_text(&text)),
            _ => {}
        }
    }
}

#[test]
fn any_text_loads_or_is_refused_at_one_of_its_lines() {
    let pieces =
        "a¦: ¦- ¦\n¦  ¦[¦]¦{¦}¦,¦&x ¦*x¦<<¦!!int ¦!!binary ¦|¦>¦'¦\"¦\\¦#¦? ¦---¦%¦\0¦\t¦é¦1";
    for text in random_texts(pieces, 14) {
        if let Err(error) = load(&text) {
            let lines = 1..=text.matches('\n').count() + 2;
            assert!(lines.contains(&error.line) && !error.message.is_empty(), "{text:?}");
        }
    }
}
