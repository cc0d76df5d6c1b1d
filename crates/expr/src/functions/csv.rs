//! `csvdecode`: RFC 4180, strict about quotes and about the number of fields.

use terrane_value::{Str, Type, Value, normalize};

use super::without_bom;
use crate::function::{Call, Fault, Outcome};

pub(super) fn decode(call: &Call) -> Outcome {
    let text = without_bom(call.text(0));
    let text = text.strip_suffix('\r').unwrap_or(text).replace("\r\n", "\n");
    let mut reader = Reader { text: &text, rest: &text };

    let header = reader.record()?.ok_or_else(|| Fault::at(0, "the CSV has no header line"))?;
    let mut columns: Vec<(Str, usize)> = header.into_iter().map(normalize).zip(0..).collect();
    columns.sort_unstable();
    if let Some(twins) = columns.windows(2).find(|pair| pair[0].0 == pair[1].0) {
        return Err(Fault::at(0, "two columns of the CSV have one name").quoting(&twins[0].0));
    }
    let ty = Type::object(columns.iter().map(|(name, _)| (name.clone(), Type::String)));
    let object = ty.as_object().expect("it was just made as an object");

    let mut rows = Vec::new();
    while let Some(fields) = reader.record()? {
        if fields.len() != columns.len() {
            return Err(reader.fault("a row of the CSV has more or fewer fields than the header"));
        }
        let values = columns.iter().map(|&(_, at)| Value::string(fields[at].clone()));
        rows.push(Value::object_like(object, values.collect()));
    }
    Ok(Value::list(ty, rows))
}

struct Reader<'a> {
    text: &'a str,
    rest: &'a str,
}

impl Reader<'_> {
    fn fault(&self, rule: &'static str) -> Fault {
        let line = self.text[..self.text.len() - self.rest.len()].matches('\n').count() + 1;
        let header = self.text.trim_start_matches('\n').lines().next().unwrap_or_default();
        let rule = match header.contains([';', '\t']) && !header.contains([',', '\r']) {
            true => "the CSV seems to be separated by semicolons or tabs; save it with commas",
            false => rule,
        };
        Fault::at(0, rule).with(format_args!("line {line}"))
    }

    /// Empty lines are skipped.
    fn record(&mut self) -> Outcome<Option<Vec<Str>>> {
        self.rest = self.rest.trim_start_matches('\n');
        if self.rest.is_empty() {
            return Ok(None);
        }
        let mut fields = vec![self.field()?];
        while let Some(rest) = self.rest.strip_prefix(',') {
            self.rest = rest;
            fields.push(self.field()?);
        }
        if self.rest.starts_with('\r') {
            let rule = "the CSV has a carriage return alone; save it with LF or CRLF line ends";
            return Err(self.fault(rule).firm());
        }
        if !self.rest.is_empty() && !self.rest.starts_with('\n') {
            return Err(self.fault("a quote in the CSV must enclose a whole field, or be doubled"));
        }
        Ok(Some(fields))
    }

    fn field(&mut self) -> Outcome<Str> {
        let start = self.rest;
        // A doubled quote reads as one quoted run straight after another.
        while let Some(inside) = self.rest.strip_prefix('"') {
            let run = inside.split_once('"');
            self.rest = run.ok_or_else(|| self.fault("a quote in the CSV is never closed"))?.1;
        }
        let quoted = start.len() - self.rest.len();
        if quoted > 0 {
            return Ok(start[1..quoted - 1].replace("\"\"", "\"").into());
        }
        let field;
        (field, self.rest) =
            start.split_at(start.find([',', '\n', '\r', '"']).unwrap_or(start.len()));
        Ok(field.into())
    }
}
