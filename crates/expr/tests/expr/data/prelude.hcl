# What the recorded expressions can refer to as local.NAME. Each may use those above it.
u     = jsondecode(timestamp())
text  = timestamp()
str   = tostring(local.u)
num   = tonumber(local.u)
bool  = tobool(local.u)
list  = local.bool ? tolist(["a"]) : (local.bool ? null : tolist([]))
few   = local.bool ? tolist([{ a = 1 }]) : tolist([{ a = 2 }, { a = 3 }])
set   = local.bool ? toset(["a"]) : toset(["b", "c"])
map   = local.bool ? tomap({ a = 1 }) : tomap({})
obj   = local.bool ? { a = 1, b = ["x"] } : { a = 2, b = ["y"] }
maybe = local.bool ? { a = 1 } : null
pair  = local.bool ? [1, "a"] : [2, "b"]
size  = local.bool ? 2 : 5
url   = "https://${local.text}"
template = "a-$${a}"
