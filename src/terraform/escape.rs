//! Spelling text so that Terraform reads back exactly that text.

use std::fmt::Write;

#[derive(Clone, Copy, PartialEq)]
pub enum Quoting {
    Quoted,
    /// Quoted and all ASCII: `terraform fmt` aligns keys by grapheme, which then equals bytes.
    Key,
    Heredoc,
}

/// Appends literal text. `before_interpolation` says that a `${…}` follows it.
pub fn literal(out: &mut String, text: &str, quoting: Quoting, before_interpolation: bool) {
    let quoted = quoting != Quoting::Heredoc;
    let mut rest = text;
    // Most text needs no escape, and is copied in runs.
    while let Some(at) = first_special(rest.as_bytes(), quoted) {
        out.push_str(&rest[..at]);
        let mut characters = rest[at..].chars();
        let character = characters.next().unwrap_or_default();
        rest = characters.as_str();
        match character {
            '$' | '%' => sigil(out, character, rest, quoted, before_interpolation),
            '"' | '\\' if quoted => out.extend(['\\', character]),
            '\n' if quoted => out.push_str("\\n"),
            '\r' if quoted => out.push_str("\\r"),
            '\t' if quoted => out.push_str("\\t"),
            _ if quoted && is_invisible(character) || quoting == Quoting::Key && !character.is_ascii() => {
                unicode_escape(out, character);
            }
            _ => out.push(character),
        }
    }
    out.push_str(rest);
}

fn first_special(text: &[u8], quoted: bool) -> Option<usize> {
    if quoted {
        text.iter().position(|byte| !matches!(byte, b' ' | b'!' | b'#' | b'&'..=b'[' | b']'..=b'~'))
    } else {
        text.iter().position(|byte| matches!(byte, b'$' | b'%'))
    }
}

/// `${` and `%{` are escaped by doubling the sigil, so a sigil just before either must be spelled another way.
fn sigil(out: &mut String, sigil: char, rest: &str, quoted: bool, before_interpolation: bool) {
    let after_run = rest.trim_start_matches(['$', '%']);
    let ends_in_brace = after_run.starts_with('{') || after_run.is_empty() && before_interpolation;
    if rest.starts_with('{') {
        out.extend([sigil, sigil]);
    } else if !ends_in_brace {
        out.push(sigil);
    } else if quoted {
        unicode_escape(out, sigil);
    } else {
        let _ = write!(out, "${{\"{sigil}\"}}");
    }
}

fn unicode_escape(out: &mut String, character: char) {
    let _ = match u32::from(character) {
        code @ ..=0xffff => write!(out, "\\u{code:04x}"),
        code => write!(out, "\\U{code:08x}"),
    };
}

/// Characters that a reviewer could not see, or that reorder what they see.
pub fn is_invisible(character: char) -> bool {
    character.is_control()
        || matches!(character, '\u{200b}'..='\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{feff}')
}

/// Whether an indented heredoc gives back this text, where interpolations stand as any visible character.
pub fn fits_heredoc(text: &str) -> bool {
    let is_plain_ascii =
        text.bytes().fold(true, |plain, byte| plain & matches!(byte, b' '..=b'~' | b'\n' | b'\t'));
    let is_visible = |character| !is_invisible(character) || matches!(character, '\n' | '\t');
    // Terraform strips the indentation that all lines share, and counts it in graphemes.
    let starts_in_ascii =
        |line: &str| line.trim_start_matches([' ', '\t']).bytes().next().is_none_or(|first| first.is_ascii());
    text.ends_with('\n')
        && text.lines().any(|line| line.starts_with(|first: char| first.is_ascii_graphic()))
        && (is_plain_ascii || text.chars().all(is_visible) && text.lines().all(starts_in_ascii))
}

/// Some parsers end a heredoc at any line that starts with its marker.
pub fn heredoc_marker(text: &str) -> String {
    let mut marker = String::from("EOT");
    while text.contains(&marker) && text.lines().any(|line| line.trim_start().starts_with(&marker)) {
        marker.push('_');
    }
    marker
}

/// Whether a key can stand in an object without quotes.
pub fn is_bare_key(key: &str) -> bool {
    key.starts_with(|first: char| first.is_ascii_alphabetic())
        && key.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
        && !matches!(key, "for" | "null" | "true" | "false")
}
