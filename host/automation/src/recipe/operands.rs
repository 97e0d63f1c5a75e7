//! Finding where a template computes or compares, and putting a filter of [`super::numbers`] on each operand there.

use minijinja::machinery::ast::{BinOpKind, Call, CallArg, Expr, Filter, Stmt, UnaryOpKind};

use super::numbers::{AS_NUMBER, AS_NUMBERS, AS_SPELLED};

/// The filters that compute with what they are given, or compare its items.
const COMPUTING_FILTERS: [&str; 15] = [
    "abs",
    "bool",
    "float",
    "groupby",
    "int",
    "max",
    "min",
    "reject",
    "rejectattr",
    "round",
    "select",
    "selectattr",
    "sort",
    "sum",
    "unique",
];
/// The filters whose arguments are text, or are passed on.
const TEXT_FILTERS: [&str; 9] = ["chain", "d", "default", "join", "map", "replace", "split", "trim", "zip"];
const TEXT_TESTS: [&str; 2] = ["endingwith", "startingwith"];

/// `source`, line for line, with the filters in place. One that does not parse is left for the engine to report.
pub fn convert(source: &str) -> String {
    let Ok(template) = minijinja::machinery::parse(source, "", Default::default()) else { return source.into() };
    let mut finder = Finder::default();
    finder.statement(&template);
    // The sort is stable, so of two operands that end together, the inner one is closed first.
    finder.insertions.sort_by_key(|(offset, _)| *offset);
    let mut converted = String::new();
    let mut copied = 0;
    for (offset, text) in finder.insertions {
        converted += &source[copied..offset];
        converted += &text;
        copied = offset;
    }
    converted + &source[copied..]
}

#[derive(Default)]
struct Finder {
    /// What to add to the source, and where.
    insertions: Vec<(usize, String)>,
}

impl Finder {
    fn statement(&mut self, statement: &Stmt<'_>) {
        let (expressions, bodies): (Vec<&Expr<'_>>, Vec<&[Stmt<'_>]>) = match statement {
            Stmt::Template(it) => (vec![], vec![&it.children]),
            Stmt::EmitExpr(it) => (vec![&it.expr], vec![]),
            Stmt::ForLoop(it) => {
                ([&it.iter].into_iter().chain(&it.filter_expr).collect(), vec![&it.body, &it.else_body])
            }
            Stmt::IfCond(it) => (vec![&it.expr], vec![&it.true_body, &it.false_body]),
            Stmt::WithBlock(it) => (it.assignments.iter().map(|(_, value)| value).collect(), vec![&it.body]),
            Stmt::Set(it) => (vec![&it.expr], vec![]),
            Stmt::SetBlock(it) => (it.filter.iter().collect(), vec![&it.body]),
            Stmt::AutoEscape(it) => (vec![&it.enabled], vec![&it.body]),
            Stmt::FilterBlock(it) => (vec![&it.filter], vec![&it.body]),
            Stmt::Block(it) => (vec![], vec![&it.body]),
            Stmt::Import(it) => (vec![&it.expr], vec![]),
            Stmt::FromImport(it) => (vec![&it.expr], vec![]),
            Stmt::Extends(it) => (vec![&it.name], vec![]),
            Stmt::Include(it) => (vec![&it.name], vec![]),
            Stmt::Macro(it) => (it.defaults.iter().collect(), vec![&it.body]),
            Stmt::CallBlock(it) => {
                self.call(&it.call);
                (it.macro_decl.defaults.iter().collect(), vec![&it.macro_decl.body])
            }
            Stmt::Do(it) => return self.call(&it.call),
            Stmt::EmitRaw(_) => return,
        };
        for expression in expressions {
            self.expression(expression, None);
        }
        for inner in bodies.into_iter().flatten() {
            self.statement(inner);
        }
    }

    /// `filter` is what the place where it stands needs of its value.
    fn expression(&mut self, expression: &Expr<'_>, filter: Option<&str>) {
        let filter_of_items = filter.filter(|filter| *filter != AS_NUMBER);
        match expression {
            Expr::Const(_) => {}
            Expr::UnaryOp(it) => self.expression(&it.expr, matches!(it.op, UnaryOpKind::Neg).then_some(AS_NUMBER)),
            Expr::BinOp(it) => self.operation(it.op, [&it.left, &it.right], filter),
            Expr::Compare(it) => {
                for operand in [&it.expr].into_iter().chain(it.ops.iter().map(|link| &link.expr)) {
                    self.expression(operand, Some(AS_NUMBERS));
                }
            }
            Expr::IfExpr(it) => {
                self.expression(&it.test_expr, None);
                self.expression(&it.true_expr, filter);
                if let Some(branch) = &it.false_expr {
                    self.expression(branch, filter);
                }
            }
            Expr::Test(it) => {
                let needed = if TEXT_TESTS.contains(&it.name) { AS_SPELLED } else { AS_NUMBERS };
                self.expression(&it.expr, Some(needed));
                self.arguments(&it.args, Some(needed));
            }
            Expr::List(it) => {
                for item in &it.items {
                    self.expression(item, filter_of_items);
                }
            }
            Expr::Tuple(it) => {
                for item in &it.items {
                    self.expression(item, filter_of_items);
                }
            }
            Expr::Map(it) => {
                for key in &it.keys {
                    self.expression(key, Some(AS_NUMBER));
                }
                for value in &it.values {
                    self.expression(value, filter_of_items);
                }
            }
            _ => self.fetched(expression, filter),
        }
    }

    /// An expression that may give any value, and to which a filter can be appended.
    fn fetched(&mut self, expression: &Expr<'_>, filter: Option<&str>) {
        match expression {
            Expr::GetAttr(it) => self.expression(&it.expr, None),
            Expr::GetItem(it) => {
                self.expression(&it.expr, Some(AS_SPELLED));
                self.expression(&it.subscript_expr, Some(AS_NUMBER));
            }
            Expr::Slice(it) => {
                self.expression(&it.expr, Some(AS_SPELLED));
                for bound in [&it.start, &it.stop, &it.step].into_iter().flatten() {
                    self.expression(bound, Some(AS_NUMBER));
                }
            }
            Expr::Call(it) => self.call(it),
            Expr::Filter(it) => self.filter(it),
            _ => {}
        }
        if let Some(filter) = filter
            && let Some(start) = start_of(expression)
        {
            self.insertions.push((start, "(".into()));
            self.insertions.push((expression.span().end_offset as usize, format!("|{filter})")));
        }
    }

    fn operation(&mut self, operator: BinOpKind, operands: [&Expr<'_>; 2], filter: Option<&str>) {
        use BinOpKind::*;
        let needed = match operator {
            Concat => None,
            ScAnd | ScOr => filter,
            Eq | Ne | In if operands.iter().any(|operand| is_text(operand)) => Some(AS_SPELLED),
            Eq | Ne | In | Lt | Lte | Gt | Gte => Some(AS_NUMBERS),
            Add | Mul if filter == Some(AS_NUMBERS) => filter,
            Add | Sub | Mul | Div | FloorDiv | Rem | Pow => Some(AS_NUMBER),
        };
        for operand in operands {
            self.expression(operand, needed);
        }
    }

    fn filter(&mut self, filter: &Filter<'_>) {
        let mut applied = Some(filter.name.to_owned());
        if filter.name == "map" {
            applied = filter.args.first().and_then(|name| constant_text(value_of(name)));
        }
        let computes = applied.is_some_and(|name| COMPUTING_FILTERS.contains(&name.as_str()));
        if let Some(subject) = &filter.expr {
            self.expression(subject, Some(if computes { AS_NUMBERS } else { AS_SPELLED }));
        }
        if filter.name == "format" {
            return self.format(filter);
        }
        self.arguments(&filter.args, (!TEXT_FILTERS.contains(&filter.name)).then_some(AS_NUMBERS));
    }

    /// `%s` takes the spelling, and every other conversion the number.
    fn format(&mut self, filter: &Filter<'_>) {
        let pattern = filter.expr.as_ref().and_then(constant_text).unwrap_or_default().replace("%%", "");
        let mut conversions = pattern.split('%').skip(1).map(|rest| rest.chars().find(char::is_ascii_alphabetic));
        for argument in &filter.args {
            let is_text = conversions.next().flatten() == Some('s');
            self.expression(value_of(argument), Some(if is_text { AS_SPELLED } else { AS_NUMBERS }));
        }
    }

    fn call(&mut self, call: &Call<'_>) {
        let is_range = matches!(&call.expr, Expr::Var(function) if function.id == "range");
        self.expression(&call.expr, None);
        self.arguments(&call.args, is_range.then_some(AS_NUMBERS));
    }

    fn arguments(&mut self, arguments: &[CallArg<'_>], filter: Option<&str>) {
        for argument in arguments {
            self.expression(value_of(argument), filter);
        }
    }
}

fn value_of<'a>(argument: &'a CallArg<'a>) -> &'a Expr<'a> {
    let (CallArg::Pos(value) | CallArg::Kwarg(_, value) | CallArg::PosSplat(value) | CallArg::KwargSplat(value)) =
        argument;
    value
}

fn constant_text(expression: &Expr<'_>) -> Option<String> {
    let Expr::Const(constant) = expression else { return None };
    constant.value.as_str().map(String::from)
}

/// Whether it is a string, or a list that starts with one.
fn is_text(expression: &Expr<'_>) -> bool {
    match expression {
        Expr::List(list) => list.items.first().is_some_and(is_text),
        Expr::Tuple(tuple) => tuple.items.first().is_some_and(is_text),
        other => constant_text(other).is_some(),
    }
}

/// Where its first token is, parentheses aside: some spans start only at the operator. None for the filters of a
/// block, which have no operand in the source.
fn start_of(expression: &Expr<'_>) -> Option<usize> {
    let leftmost = match expression {
        Expr::Filter(it) => it.expr.as_ref()?,
        Expr::Test(it) => &it.expr,
        Expr::GetAttr(it) => &it.expr,
        Expr::GetItem(it) => &it.expr,
        Expr::Slice(it) => &it.expr,
        Expr::Call(it) => &it.expr,
        Expr::Compare(it) => &it.expr,
        Expr::BinOp(it) => &it.left,
        Expr::IfExpr(it) => &it.true_expr,
        // That of `a is not b` starts after its operand.
        Expr::UnaryOp(it) => return Some(start_of(&it.expr)?.min(it.span().start_offset as usize)),
        _ => return Some(expression.span().start_offset as usize),
    };
    start_of(leftmost)
}
