//! Declarations of functions, and the one wrapper that every call goes through.
//!
//! A function says what each parameter accepts. The wrapper counts and converts the arguments,
//! deals with the nulls, unknowns and marks that the function does not, and words its errors.

use std::fmt::{self, Display};

use terrane_diag::Sources;
use terrane_syntax::Dialect;
use terrane_value::{Data, Marks, Number, PathError, Refinement, Str, Type, Value, convert};

use crate::functions::check_size;
use crate::{Constant, Environment, Phase, Scope};

bitflags::bitflags! {
    /// The kinds of argument that a function deals with itself.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Accepts: u8 {
        /// Otherwise a null is an error.
        const NULL = 1;
        /// Otherwise an unknown argument gives an unknown result.
        const UNKNOWN = 2;
        /// Otherwise an argument with no type gives an unknown result with no type.
        const DYNAMIC = 4;
        /// Otherwise marks at any depth move from the argument to the result.
        const MARKED = 8;
        /// The argument's own marks go on the result; those of its elements stay where they are.
        const MARKED_INSIDE = 16;
    }
}

#[derive(Clone, Debug)]
pub struct Parameter {
    pub name: Str,
    pub ty: Type,
    pub accepts: Accepts,
}

impl Parameter {
    pub(crate) fn accepting(self, accepts: Accepts) -> Self {
        Self { accepts, ..self }
    }
}

/// Why a call failed. The message is a phrase with no full stop, and holds no marked value.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CallError {
    pub argument: Option<usize>,
    pub message: String,
}

/// A failure as a function reports it. The rule is fixed text. What is made at run time is kept
/// apart, and the wrapper drops it when an argument is marked, so no function can leak a secret.
#[derive(Debug)]
pub(crate) struct Fault {
    argument: Option<usize>,
    rule: &'static str,
    /// Drawn from the first argument alone, so only that one's marks hide it.
    place: Option<String>,
    particulars: Option<String>,
    is_firm: bool,
}

/// A failed call, as the evaluator sees it.
pub(crate) struct Failure {
    pub error: CallError,
    /// Whether `try` and `can` must not catch it.
    pub is_firm: bool,
}

impl Fault {
    pub(crate) fn new(rule: &'static str) -> Self {
        Self { argument: None, rule, place: None, particulars: None, is_firm: false }
    }

    pub(crate) fn at(argument: usize, rule: &'static str) -> Self {
        Self::new(rule).blaming(argument)
    }

    pub(crate) fn blaming(self, argument: usize) -> Self {
        Self { argument: Some(argument), ..self }
    }

    /// For input that the peers accept. If `try` caught the fault, its fallback would silently
    /// take the place of their result.
    pub(crate) fn firm(self) -> Self {
        Self { is_firm: true, ..self }
    }

    pub(crate) fn with(self, particulars: impl Display) -> Self {
        Self { particulars: Some(particulars.to_string()), ..self }
    }

    /// Says where in a template the fault is. A template with a secret among its variables
    /// would be hard to mend without that.
    pub(crate) fn within(self, place: String) -> Self {
        Self { place: Some(place), ..self }
    }

    /// Quotes the start of the offending text, with control characters escaped.
    pub(crate) fn quoting(self, text: &str) -> Self {
        let shown = &text[..text.floor_char_boundary(200)];
        self.with(format_args!("{shown:?}{}", if shown.len() < text.len() { "…" } else { "" }))
    }

    /// For an argument that is not of the kind that `rule` asks for.
    pub(crate) fn wrong_type(argument: usize, rule: &'static str, given: &Value) -> Self {
        Self::at(argument, rule).with(format_args!("found {}", given.ty().friendly_name()))
    }

    pub(crate) fn unconvertible(argument: usize, error: PathError) -> Self {
        Self::at(argument, "the value cannot be converted to the type that is needed").with(error)
    }

    fn into_error(self, first_marks: Marks, marks: Marks) -> CallError {
        let (mut message, mut hides) = (self.rule.to_owned(), false);
        for (part, marks) in [(self.place, first_marks), (self.particulars, marks)] {
            match part {
                Some(part) if marks.is_empty() => message = format!("{message}: {part}"),
                other => hides |= other.is_some(),
            }
        }
        if hides {
            let kind = if marks.contains(Marks::SENSITIVE) { "sensitive" } else { "ephemeral" };
            message += &format!(" (details are hidden because an argument is {kind})");
        }
        CallError { argument: self.argument, message }
    }
}

pub(crate) type Outcome<T = Value> = Result<T, Fault>;

/// The arguments as a function sees them: converted, and of the kinds that it accepts.
/// The typed getters rely on that.
pub(crate) struct Call<'a> {
    pub(crate) scope: &'a dyn Scope,
    pub(crate) args: &'a [Value],
}

impl<'a> Call<'a> {
    pub(crate) fn environment(&self) -> &'a Environment {
        self.scope.environment()
    }

    pub(crate) fn text(&self, index: usize) -> &'a Str {
        self.args[index].as_str().expect("the parameter is declared as a known string")
    }

    pub(crate) fn number(&self, index: usize) -> &'a Number {
        self.args[index].as_number().expect("the parameter is declared as a known number")
    }

    pub(crate) fn items(&self, index: usize) -> &'a [Value] {
        self.args[index].as_seq().expect("the parameter is declared as a known list or set")
    }

    pub(crate) fn integer(&self, index: usize) -> Outcome<i64> {
        let number = self.number(index);
        number.to_i64().ok_or_else(|| Fault::at(index, "must be a whole number that fits 64 bits"))
    }

    pub(crate) fn count(&self, index: usize) -> Outcome<usize> {
        usize::try_from(self.integer(index)?).map_err(|_| Fault::at(index, "must not be negative"))
    }
}

enum Returns {
    Fixed(Type),
    /// Asked only when the result is unknown, so a known result never pays for its type.
    Computed(fn(&Call) -> Outcome<Type>),
}

type Body = Box<dyn Fn(&Call) -> Outcome + Send + Sync>;

pub struct Function {
    parameters: Vec<Parameter>,
    variadic: Option<Parameter>,
    returns: Returns,
    nullable: bool,
    impure: bool,
    body: Body,
}

impl Function {
    /// A function that a provider defines.
    pub fn external(
        parameters: Vec<Parameter>,
        variadic: Option<Parameter>,
        returns: Type,
        body: impl Fn(&[Value]) -> Result<Value, CallError> + Send + Sync + 'static,
    ) -> Self {
        let body = move |call: &Call| {
            body(call.args).map_err(|CallError { argument, message }| Fault {
                argument,
                ..Fault::new("the provider refused the call").with(message)
            })
        };
        Self { variadic, ..Self::new(parameters, returns, body).nullable() }
    }

    pub(crate) fn new(
        parameters: impl Into<Vec<Parameter>>,
        returns: Type,
        body: impl Fn(&Call) -> Outcome + Send + Sync + 'static,
    ) -> Self {
        Self {
            parameters: parameters.into(),
            variadic: None,
            returns: Returns::Fixed(returns),
            nullable: false,
            impure: false,
            body: Box::new(body),
        }
    }

    /// A function whose result type depends on its arguments, which `returns` may see unknown.
    pub(crate) fn generic(
        parameters: impl Into<Vec<Parameter>>,
        returns: fn(&Call) -> Outcome<Type>,
        body: impl Fn(&Call) -> Outcome + Send + Sync + 'static,
    ) -> Self {
        Self { returns: Returns::Computed(returns), ..Self::new(parameters, Type::Dynamic, body) }
    }

    pub(crate) fn with_rest(self, parameter: Parameter) -> Self {
        Self { variadic: Some(parameter), ..self }
    }

    /// Withdraws the promise that an unknown result will not turn out null.
    pub(crate) fn nullable(self) -> Self {
        Self { nullable: true, ..self }
    }

    pub(crate) fn impure(self) -> Self {
        Self { impure: true, ..self }
    }

    pub fn parameters(&self) -> &[Parameter] {
        &self.parameters
    }

    pub fn variadic(&self) -> Option<&Parameter> {
        self.variadic.as_ref()
    }

    /// As far as it is known without the arguments.
    pub fn return_type(&self) -> Type {
        let unknown = |parameter: &Parameter| Value::unknown(parameter.ty.clone());
        let args = self.parameters.iter().chain(&self.variadic).map(unknown).collect();
        let environment = Environment::new(Dialect::default(), Phase::Validate, Sources::default());
        self.call(&environment, args).map_or(Type::Dynamic, |result| result.ty())
    }

    pub fn call(&self, environment: &Environment, args: Vec<Value>) -> Result<Value, CallError> {
        self.call_in(&Constant(environment), args).map_err(|failure| failure.error)
    }

    /// Like [`Function::call`], but a template can use the scope's provider functions.
    pub(crate) fn call_in(&self, scope: &dyn Scope, args: Vec<Value>) -> Result<Value, Failure> {
        self.check_count(args.len()).map_err(|error| Failure { error, is_firm: false })?;
        let first_marks = args.first().map_or(Marks::empty(), Value::deep_marks);
        let marks = args.iter().fold(Marks::empty(), |marks, arg| marks | arg.deep_marks());
        self.run(scope, args).map_err(|fault| Failure {
            is_firm: fault.is_firm,
            error: fault.into_error(first_marks, marks),
        })
    }

    fn check_count(&self, given: usize) -> Result<(), CallError> {
        let wanted = self.parameters.len();
        if let Some(missing) = self.parameters.get(given) {
            let message = format!("the argument {:?} is missing", missing.name);
            return Err(CallError { argument: None, message });
        }
        if given > wanted && self.variadic.is_none() {
            let message = format!("too many arguments: the function takes {wanted}, not {given}");
            return Err(CallError { argument: Some(wanted), message });
        }
        Ok(())
    }

    fn each_parameter(&self) -> impl Iterator<Item = &Parameter> {
        self.parameters.iter().chain(self.variadic.iter().cycle())
    }

    fn run(&self, scope: &dyn Scope, mut args: Vec<Value>) -> Outcome {
        // `moved` goes on any result. `own` goes only on what the body gives, as in the peers,
        // where it decides whether a plan shows an unknown value as sensitive.
        let (mut moved, mut own) = (Marks::empty(), Marks::empty());
        for (index, (arg, parameter)) in args.iter_mut().zip(self.each_parameter()).enumerate() {
            if parameter.ty != Type::Dynamic {
                *arg = convert(arg, &parameter.ty).map_err(|e| Fault::unconvertible(index, e))?;
            }
            if parameter.accepts.contains(Accepts::MARKED_INSIDE) {
                own |= arg.marks();
            } else if !parameter.accepts.contains(Accepts::MARKED) && !arg.deep_marks().is_empty() {
                moved |= arg.deep_marks();
                *arg = arg.unmarked_deep();
            }
        }

        let mut waits = self.impure && !matches!(scope.environment().phase(), Phase::Apply { .. });
        for (index, (arg, parameter)) in args.iter().zip(self.each_parameter()).enumerate() {
            if arg.is_null() && !parameter.accepts.contains(Accepts::NULL) {
                return Err(Fault::at(index, "the argument must not be null"));
            }
            if arg.is_untyped() && !parameter.accepts.contains(Accepts::DYNAMIC) {
                return Ok(Value::dynamic().with_marks(moved));
            }
            waits |= !arg.is_known() && !parameter.accepts.contains(Accepts::UNKNOWN);
        }

        let call = Call { scope, args: &args };
        let result = match &self.returns {
            Returns::Fixed(ty) if waits => Value::unknown(ty.clone()),
            Returns::Computed(returns) if waits => Value::unknown(returns(&call)?),
            _ => (self.body)(&call)?.with_marks(own),
        };
        check_size(result.as_str().map_or(0, |text| text.len()))?;
        Ok(if self.nullable { result } else { not_null(result) }.with_marks(moved))
    }
}

impl fmt::Debug for Function {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Function")
            .field("parameters", &self.parameters)
            .field("variadic", &self.variadic)
            .finish_non_exhaustive()
    }
}

fn not_null(value: Value) -> Value {
    match value.data() {
        Data::Unknown(unknown) if !value.is_untyped() => {
            let refinement = Refinement { not_null: true, ..unknown.refinement().clone() };
            Value::refined(value.ty(), refinement).with_marks(value.marks())
        }
        _ => value,
    }
}
