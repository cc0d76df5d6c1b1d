//! Operators and terms.

use terrane_diag::Reported;

use super::{Newlines, Parsed, Parser};
use crate::token::Token;
use crate::token::TokenKind::{self, *};
use crate::{BinaryOp, Call, Expr, ExprKind, Str, UnaryOp};

impl Parser<'_> {
    pub(super) fn expression(&mut self) -> Parsed<Expr> {
        self.nested(Self::conditional)
    }

    fn conditional(&mut self) -> Parsed<Expr> {
        let first = self.peek();
        let condition = self.binary(0)?;
        if self.eat(Question).is_none() {
            return Ok(condition);
        }
        let then = self.expression()?;
        if self.eat(Colon).is_none() {
            let advice = "A conditional has two results: condition ? a : b. To spread it over \
                          several lines, put it in parentheses.";
            return Err(self.unexpected_with("Missing false result in conditional", ":", advice));
        }
        let otherwise = self.expression()?;
        Ok(self.node(ExprKind::Conditional { condition, then, otherwise }, first))
    }

    fn peek_operator(&self) -> Option<BinaryOp> {
        match self.peek().kind {
            Operator(op) => Some(op),
            _ => None,
        }
    }

    /// Operands joined by operators of precedence `lowest` or higher.
    fn binary(&mut self, lowest: u8) -> Parsed<Expr> {
        let start = self.peek();
        let mut first = self.operand()?;
        while let Some(level) = self.peek_operator().map(BinaryOp::precedence)
            && level >= lowest
        {
            let mut rest = Vec::new();
            while let Some(op) = self.peek_operator().filter(|op| op.precedence() == level) {
                self.take();
                rest.push((op, self.binary(level + 1)?));
            }
            first = self.node(ExprKind::Binary { first, rest: rest.into() }, start);
        }
        Ok(first)
    }

    fn operand(&mut self) -> Parsed<Expr> {
        let first = self.peek();
        let term = match first.kind {
            TokenKind::MINUS => return self.unary(UnaryOp::Negate),
            Bang => return self.unary(UnaryOp::Not),
            Identifier => {
                self.take();
                match self.text(first) {
                    _ if matches!(self.peek().kind, OpenParen | DoubleColon) => self.call(first)?,
                    "true" => self.node(ExprKind::Bool(true), first),
                    "false" => self.node(ExprKind::Bool(false), first),
                    "null" => self.node(ExprKind::Null, first),
                    _ => return self.reference(first),
                }
            }
            Number => {
                let number = self.number()?;
                self.node(ExprKind::Number(number), first)
            }
            OpenQuote | OpenHeredoc => self.template()?,
            OpenBracket => self.with_newlines(Newlines::Ignored, Self::tuple)?,
            OpenBrace => self.object()?,
            OpenParen => self.with_newlines(Newlines::Ignored, Self::parentheses)?,
            _ => return Err(self.missing_operand()),
        };
        self.access(term, first)
    }

    fn missing_operand(&mut self) -> Reported {
        let advice = match self.peek().kind {
            Newline => "To continue an expression on another line, put all of it in parentheses.",
            Dot => "A number needs a digit before its point, as in 0.5.",
            Operator(BinaryOp::Add) => "A positive number is written without a sign.",
            TokenKind::STAR => "For a power, call pow(base, exponent).",
            CloseSequence => "For a literal ${, write $${.",
            _ => "",
        };
        self.unexpected_with("Invalid expression", "a value", advice)
    }

    fn unary(&mut self, op: UnaryOp) -> Parsed<Expr> {
        let first = self.take();
        let operand = self.nested(Self::operand)?;
        Ok(self.node(ExprKind::Unary { op, operand }, first))
    }

    pub(super) fn number(&mut self) -> Parsed<Str> {
        let token = self.take();
        let (text, following) = (self.text(token), self.tokens[self.next]);
        let detail = if text.parse::<f64>().is_err() {
            "This is not a number. If it is a version or an address, put it in quotes."
        } else if following.kind != Identifier
            || following.start != token.end
            || self.text(following) == "if"
        {
            return Ok(text.into());
        } else if text == "0" && self.text(following).starts_with(['x', 'X']) {
            "Numbers are decimal. Write this one in decimal, or call parseint(\"1f\", 16)."
        } else {
            "A number has no suffix, and a name cannot start with a digit. Put text in quotes; to \
             read such a key from a map, write map[\"1st\"]."
        };
        Err(self.error(token, "Invalid number", detail))
    }

    fn parentheses(&mut self) -> Parsed<Expr> {
        let open = self.take();
        let inner = self.expression()?;
        self.expect(CloseParen, "Unbalanced parentheses", "an operator or )")?;
        Ok(self.node(ExprKind::Parentheses(inner), open))
    }

    fn call(&mut self, first: Token) -> Parsed<Expr> {
        let mut name = self.text(first).to_owned();
        while self.eat(DoubleColon).is_some() {
            let part = self.expect(Identifier, "Missing function name", "a name after ::")?;
            name.extend(["::", self.text(part)]);
        }
        let name_span = self.span_from(first);
        let open = self.expect(OpenParen, "Missing parenthesis", "( after the function's name")?;
        let (arguments, expands_last) =
            self.with_newlines(Newlines::Ignored, |parser| parser.arguments(open))?;
        let call = Call { name: name.into(), name_span, arguments: arguments.into(), expands_last };
        Ok(self.node(ExprKind::Call(call), first))
    }

    fn arguments(&mut self, open: Token) -> Parsed<(Vec<Expr>, bool)> {
        let mut arguments = Vec::new();
        while self.eat(CloseParen).is_none() {
            arguments.push(self.expression()?);
            if let Some(ellipsis) = self.eat(Ellipsis) {
                let detail = "Only the last argument can be expanded, so ) must follow the dots.";
                self.eat(CloseParen)
                    .ok_or_else(|| self.error(ellipsis, "Missing closing parenthesis", detail))?;
                return Ok((arguments, true));
            }
            if !self.at(CloseParen) {
                self.expect_within(open, Comma, "Missing argument separator", "a comma or )")?;
            }
        }
        Ok((arguments, false))
    }
}
