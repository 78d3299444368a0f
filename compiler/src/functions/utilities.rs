//! `log.*`, and the parts of `slsutil` that work on their arguments alone.

use crate::formats::serializers;
use crate::python::{
    Arguments, Dict, KeyOrder, Result, Value, fail, from_data, limits, strings, to_data,
};
use crate::render::context::RenderContext;

/// Salt's own words, which files that it has written already contain.
const BANNER_TITLE: &str = "THIS FILE IS MANAGED BY SALT - DO NOT EDIT";
const BANNER_TEXT: &str = "The contents of this file are managed by Salt. \
    Any changes to this file may be overwritten automatically and without warning.";

/// Salt's default log level drops these too.
pub(super) fn log_nothing(_: &RenderContext, call: Arguments) -> Result {
    call.bind(["message"])?[0].value().map(|_| true.into())
}

pub(super) fn log_warning(context: &RenderContext, call: Arguments) -> Result {
    let [message] = call.bind(["message"])?;
    context.renderer.warn(message.text()?.into_owned());
    Ok(true.into())
}

pub(super) fn serialize(mut call: Arguments) -> Result {
    let [serializer, value] = call.take(["serializer", "obj"]);
    let options = to_data(&Dict::of(std::mem::take(&mut call.keywords))?)?
        .as_map()
        .cloned()
        .unwrap_or_default();
    call.bind([])?;
    let text = serializers::serialize(serializer.str()?, &to_data(value.value()?)?, &options)
        .map_err(fail)?;
    limits::reserve_text(1, text.len()).map(|()| text.into())
}

pub(super) fn deserialize(call: Arguments) -> Result {
    let [serializer, text] = call.bind(["serializer", "stream_or_string"])?;
    from_data(
        &serializers::deserialize(serializer.str()?, text.str()?).map_err(fail)?,
        KeyOrder::Plain,
    )
}

pub(super) fn bool_to_text(call: Arguments) -> Result {
    let [value, yes, no] = call.bind(["value", "true", "false"])?;
    Ok(if value.flag()? { yes.or("true") } else { no.or("false") })
}

pub(super) fn banner(call: Arguments) -> Result {
    let [width, comment, border, start, end, title, text, newline] = call.bind([
        "width",
        "commentchar",
        "borderchar",
        "blockstart",
        "blockend",
        "title",
        "text",
        "newline",
    ])?;
    let (width, comment, length) =
        (width.size_or(72)?, comment.str_or("#")?, |text: &str| text.chars().count());
    let (left, right) = (comment.trim_end(), comment.trim());
    let inner = width.saturating_sub(length(left) + length(right));
    let room = inner
        .checked_sub(2)
        .filter(|room| *room > 0)
        .ok_or_else(|| fail("the banner is too narrow"))?;
    let border: String = border.str_or("#")?.chars().take(1).collect();
    let border = [comment, &strings::repeat(&border, inner)?, right].concat();
    let spacer =
        [comment, &strings::repeat(" ", width.saturating_sub(2 * length(comment)))?, comment]
            .concat();

    let mut lines =
        Vec::from_iter(start.given().map(|it| it.str().map(str::to_owned)).transpose()?);
    lines.push(border.clone());
    for (words, centered) in
        [(title.str_or(BANNER_TITLE)?, true), (text.str_or(BANNER_TEXT)?, false)]
    {
        lines.push(spacer.clone());
        for line in
            strings::wrap(&words.replace(|c: char| c.is_ascii_whitespace(), " "), room, true, true)
        {
            let padded = if centered {
                strings::center(&line, room, " ")?
            } else {
                line.clone() + &strings::repeat(" ", room.saturating_sub(length(&line)))?
            };
            lines.push(format!("{left} {padded} {right}"));
        }
    }
    lines.push(border);
    lines.extend(end.given().map(|it| it.str().map(str::to_owned)).transpose()?);
    lines.extend(newline.flag()?.then(String::new));
    Ok(Value::from(lines.join("\n")))
}
