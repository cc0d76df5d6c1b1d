"""Projects of many shapes, each with the commands that are timed on it."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

Files = dict[str, str]


@dataclass
class Step:
    arguments: str
    prints: str
    """Text that the command must print, so that a quick failure is not taken for speed."""
    label: str = ""
    stdin: str = ""


Shape = tuple[Files, list[Step]]


def life_cycle(count: int) -> list[Step]:
    return [
        Step("apply -auto-approve", f"{count} added", "apply"),
        Step("plan", "No changes", "plan"),
        Step("destroy -auto-approve", f"{count} destroyed", "destroy"),
    ]


def stored(inputs: dict[str, str]) -> str:
    """A state with one `terraform_data` for each name, whose input is that string."""

    def resource(name: str, text: str) -> dict[str, object]:
        typed = {"value": text, "type": "string"}
        attributes = {"id": name, "input": typed, "output": typed, "triggers_replace": None}
        return {
            "mode": "managed", "type": "terraform_data", "name": name,
            "provider": 'provider["terraform.io/builtin/terraform"]',
            "instances": [{"schema_version": 0, "attributes": attributes, "sensitive_attributes": []}],
        }

    resources = [resource(name, text) for name, text in inputs.items()]
    head = {"version": 4, "terraform_version": "1.5.7", "serial": 1, "lineage": "bench", "outputs": {}}
    return json.dumps({**head, "resources": resources}, indent=2)


def data(name: str, value: str) -> str:
    return f'resource "terraform_data" "{name}" {{ input = {value} }}\n'


def chain(n: int) -> Shape:
    """Each resource reads the one before."""
    blocks = [data(f"r{i}", f"terraform_data.r{i - 1}.id" if i else '"first"') for i in range(2 * n)]
    return {"main.tf": "".join(blocks)}, life_cycle(2 * n)


def keys(n: int) -> Shape:
    """One module call with many keys, and a second that reads the first."""
    names = json.dumps([f"k{i}" for i in range(2 * n)])
    return {
        "main.tf": f"""
module "each" {{
  source   = "./each"
  for_each = toset({names})
  name     = each.key
}}
output "ids" {{ value = length([for m in module.each : m.id]) }}
""",
        "each/main.tf": 'variable "name" {}\n' + data("r", "var.name") + 'output "id" { value = terraform_data.r.id }',
    }, life_cycle(2 * n)


def depends(n: int) -> Shape:
    """`depends_on` between two modules of many blocks."""
    return {
        "main.tf": 'module "a" { source = "./big" }\nmodule "b" {\nsource = "./big"\ndepends_on = [module.a]\n}\n',
        "big/main.tf": "".join(data(f"r{i}", str(i)) for i in range(n // 4)),
    }, life_cycle(n // 4 * 2)


def sets(n: int) -> Shape:
    """One element changes in a large set of objects that hold sets."""
    main = f"""
variable "odd" {{ default = 0 }}
resource "terraform_data" "rules" {{
  input = toset([for i in range({n // 10}) : {{
    port  = i
    rules = toset([for j in range(20) : {{ id = j, peers = toset([for k in range(5) : "${{i == 7 ? var.odd : 0}}.${{j}}.${{k}}"]) }}])
  }}])
}}
"""
    return {"main.tf": main}, [
        Step("apply -auto-approve", "1 added", "apply"),
        Step("plan -var odd=1", "1 to change", "plan"),
    ]


def text(n: int) -> Shape:
    """Some lines change in a string of a megabyte."""
    lines = [f"{i:08} {'lorem ipsum ' * 8}\n" for i in range(10 * n)]
    edited = [f"edited {line}" if i % 100 == 0 else line for i, line in enumerate(lines)]
    return {
        "main.tf": data("page", 'file("page.txt")'),
        "page.txt": "".join(edited),
        "terraform.tfstate": stored({"page": "".join(lines)}),
    }, [Step("plan", "1 to change", "plan")]


def huge(n: int) -> Shape:
    """A state of 100 MB."""
    body = "x" * 50_000
    return {
        "main.tf": 'locals { body = file("body.txt") }\n' + "".join(data(f"r{i}", "local.body") for i in range(n)),
        "body.txt": body,
        "terraform.tfstate": stored({f"r{i}": body for i in range(n)}),
    }, [
        Step("state list", f"r{n - 1}", "list"),
        Step("plan", "No changes", "plan"),
        Step("apply -auto-approve -replace=terraform_data.r0", "1 added", "apply"),
    ]


def moves(n: int) -> Shape:
    """Every resource is renamed."""
    move = "moved {{\nfrom = terraform_data.old{0}\nto = terraform_data.new{0}\n}}\n"
    return {
        "main.tf": "".join(data(f"new{i}", '"v"') + move.format(i) for i in range(n)),
        "terraform.tfstate": stored({f"old{i}": "v" for i in range(n)}),
    }, [Step("plan", "has moved to", "plan")]


def imports(n: int) -> Shape:
    """Every resource is imported."""
    block = 'resource "terraform_data" "r{0}" {{}}\nimport {{\nto = terraform_data.r{0}\nid = "i{0}"\n}}\n'
    return {"main.tf": "".join(block.format(i) for i in range(n))}, [Step("plan", f"{n} to import", "plan")]


def project(n: int) -> Shape:
    """The commands that look at a part of a large project."""
    blocks = [data(f"r{i}", f'"v${{substr(terraform_data.r{i // 2}.id, 0, 0)}}"' if i else '"v"') for i in range(2 * n)]
    return {"main.tf": "".join(blocks), "terraform.tfstate": stored({f"r{i}": "v" for i in range(2 * n)})}, [
        Step(f"plan -target=terraform_data.r{n}", "No changes", "target"),
        Step("console", f'"r{n}"', "console", stdin=f"terraform_data.r{n}.id\n"),
        Step("graph", f"terraform_data.r{n}", "graph"),
    ]


def aliases(n: int) -> Shape:
    """Thirty configurations of one provider."""
    block = 'provider "random" {{ alias = "p{0}" }}\nresource "random_pet" "r{0}" {{\nprovider = random.p{0}\ncount = 3\n}}\n'
    count = n * 3 // 100
    return {"main.tf": "".join(block.format(i) for i in range(count))}, life_cycle(3 * count)


def tests(n: int) -> Shape:
    """A suite of plans on the mocked AWS provider."""
    run = """
run "r{0}" {{
  command = plan
  variables {{ name = "n{0}" }}
  assert {{
    condition     = aws_sqs_queue.q.name == "n{0}"
    error_message = "wrong name"
  }}
}}
"""
    count = n // 200
    return {
        "main.tf": 'variable "name" {}\nresource "aws_sqs_queue" "q" { name = var.name }\n',
        "main.tftest.hcl": 'mock_provider "aws" {}\n' + "".join(run.format(i) for i in range(count)),
    }, [Step("test", f"{count} passed", "test")]


def s3(n: int) -> Shape:
    """An apply whose state and lock are in a store that takes 50 ms to answer."""
    return {"main.tf": f"""
terraform {{
  backend "s3" {{
    bucket                      = "bench"
    key                         = "state"
    region                      = "us-east-1"
    access_key                  = "test"
    secret_key                  = "test"
    use_path_style              = true
    use_lockfile                = true
    skip_credentials_validation = true
    skip_requesting_account_id  = true
    skip_metadata_api_check     = true
  }}
}}
resource "terraform_data" "r" {{
  count = {n}
  input = count.index
}}
"""}, life_cycle(n)


def on_disk(folder: Path) -> Shape:
    """A real project, which must plan without a network."""
    paths = [path for path in folder.rglob("*") if path.is_file()]
    files = {str(path.relative_to(folder)): path.read_text(errors="replace") for path in paths}
    return files, [Step("validate", "valid", "validate"), Step("plan", "to add", "plan")]


SHAPES: dict[str, Callable[[int], Shape]] = {
    shape.__name__: shape
    for shape in (chain, keys, depends, sets, text, huge, moves, imports, project, aliases, tests, s3)
}
