//! Arithmetic on IPv4 and IPv6 prefixes.

use std::fmt;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use dashu_int::IBig;
use terrane_value::{Type, Value};

use super::{Declarations, number, string_list, text};
use crate::function::{Call, Fault, Function, Outcome};

pub(super) fn declarations() -> Declarations {
    let prefix = || text("prefix");
    let nested = [text("containing_prefix"), text("contained_ip_or_prefix")];
    let subnet = [prefix(), number("newbits"), number("netnum")];
    vec![
        ("cidrcontains", Function::new(nested, Type::Bool, cidrcontains).nullable()),
        ("cidrhost", Function::new([prefix(), number("hostnum")], Type::String, cidrhost)),
        ("cidrnetmask", Function::new([prefix()], Type::String, cidrnetmask)),
        ("cidrsubnet", Function::new(subnet, Type::String, cidrsubnet)),
        (
            "cidrsubnets",
            Function::new([prefix()], Type::list(Type::String), cidrsubnets)
                .with_rest(number("newbits")),
        ),
    ]
}

#[derive(Clone, Copy)]
struct Prefix {
    first: u128,
    length: u32,
    /// 32 or 128.
    width: u32,
}

fn low_bits(count: u32) -> u128 {
    u128::MAX.unbounded_shr(128 - count)
}

impl Prefix {
    /// Leading zeros are decimal padding, as in the peers; `std` refuses them.
    fn parse_address(text: &str) -> Option<Self> {
        let fields = text.split_inclusive(['.', ':']).map(|field| {
            let digits = field.trim_end_matches(['.', ':']).len();
            let zeros = field.len() - field.trim_start_matches('0').len();
            &field[zeros.min(digits.saturating_sub(1))..]
        });
        let (first, width) = match fields.collect::<String>().parse().ok()? {
            IpAddr::V4(address) => (address.to_bits().into(), 32),
            IpAddr::V6(address) => (address.to_bits(), 128),
        };
        Some(Self { first, length: width, width })
    }

    fn parse(text: &str) -> Option<Self> {
        let (address, length) = text.split_once('/').filter(|(_, n)| !n.starts_with('+'))?;
        let Self { first, width, .. } = Self::parse_address(address)?;
        let length = length.parse().ok().filter(|&length| length <= width)?;
        Some(Self { first: first & !low_bits(width - length), length, width })
    }

    fn from_first_argument(call: &Call) -> Outcome<Self> {
        let text = call.text(0);
        Self::parse(text).ok_or_else(|| {
            Fault::at(0, "must be an address prefix such as 10.0.0.0/16 or fd00::/48").quoting(text)
        })
    }

    fn host_mask(self) -> u128 {
        low_bits(self.width - self.length)
    }

    fn last(self) -> u128 {
        self.first | self.host_mask()
    }

    fn address(self, bits: u128) -> IpAddr {
        match self.width {
            32 => Ipv4Addr::from_bits(bits as u32).into(),
            _ => Ipv6Addr::from_bits(bits).into(),
        }
    }

    /// The same first address, with a length changed by the argument at `index`.
    fn extended(self, call: &Call, index: usize) -> Outcome<Self> {
        let length = u32::try_from(call.integer(index)?.saturating_add(self.length.into()));
        let length = length.ok().filter(|&length| length <= self.width).ok_or_else(|| {
            Fault::at(index, "would give a prefix length that does not fit the address")
                .with(format_args!("{self} has {} bits left", self.width - self.length))
        })?;
        Ok(Self { length, ..self })
    }
}

impl fmt::Display for Prefix {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.address(self.first).to_canonical() {
            IpAddr::V4(mapped) if self.width == 128 && self.length >= 96 => {
                write!(f, "{mapped}/{}", self.length - 96)
            }
            _ => write!(f, "{}/{}", self.address(self.first), self.length),
        }
    }
}

fn whole_number(call: &Call, index: usize) -> Outcome<IBig> {
    call.number(index).to_big_integer().ok_or_else(|| Fault::at(index, "must be a whole number"))
}

fn cidrhost(call: &Call) -> Outcome {
    let (prefix, mut host) = (Prefix::from_first_argument(call)?, whole_number(call, 1)?);
    if host < IBig::ZERO {
        host += IBig::from(prefix.host_mask()) + 1;
    }
    let host = u128::try_from(host).ok().filter(|&host| host <= prefix.host_mask());
    let host = host.ok_or_else(|| {
        Fault::at(1, "the prefix has no host with this number")
            .with(format_args!("those of {prefix} go up to {}", prefix.host_mask()))
    })?;
    Ok(Value::string(prefix.address(prefix.first | host).to_canonical().to_string()))
}

fn cidrnetmask(call: &Call) -> Outcome {
    let prefix = Prefix::from_first_argument(call)?;
    if prefix.width != 32 {
        return Err(Fault::at(0, "only an IPv4 prefix has a netmask"));
    }
    Ok(Value::string(prefix.address(!prefix.host_mask()).to_string()))
}

fn cidrsubnet(call: &Call) -> Outcome {
    let parent = Prefix::from_first_argument(call)?;
    let mut subnet = parent.extended(call, 1)?;
    let highest = low_bits(subnet.length.saturating_sub(parent.length));
    let number = u128::try_from(whole_number(call, 2)?).ok().filter(|&number| number <= highest);
    let number = number.ok_or_else(|| {
        Fault::at(2, "the new bits cannot hold this subnet number")
            .with(format_args!("they hold 0 to {highest}"))
    })?;
    subnet.first |= number.unbounded_shl(subnet.width - subnet.length);
    Ok(Value::string(subnet.to_string()))
}

fn cidrsubnets(call: &Call) -> Outcome {
    let parent = Prefix::from_first_argument(call)?;
    let mut subnets: Vec<Prefix> = Vec::new();
    for index in 1..call.args.len() {
        if !(1..=32).contains(&call.integer(index)?) {
            return Err(Fault::at(index, "must extend the prefix by 1 to 32 bits"));
        }
        let mut subnet = parent.extended(call, index)?;
        if let Some(previous) = subnets.last() {
            let taken = previous.last() | subnet.host_mask();
            if taken >= parent.last() {
                return Err(Fault::at(index, "the prefix has no room left for this subnet")
                    .with(format_args!("no /{} fits after {previous}", subnet.length)));
            }
            subnet.first = taken + 1;
        }
        subnets.push(subnet);
    }
    Ok(string_list(subnets.iter().map(Prefix::to_string)))
}

fn cidrcontains(call: &Call) -> Outcome {
    let (outer, text) = (Prefix::from_first_argument(call)?, call.text(1));
    let inner = Prefix::parse_address(text).or_else(|| Prefix::parse(text));
    let inner =
        inner.ok_or_else(|| Fault::at(1, "must be an address or a prefix").quoting(text))?;
    if inner.width != outer.width {
        return Err(Fault::new("the arguments must be both IPv4 or both IPv6"));
    }
    Ok(Value::bool(outer.first <= inner.first && inner.last() <= outer.last()))
}
