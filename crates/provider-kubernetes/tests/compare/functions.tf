locals {
  yaml = <<-YAML
    ---
    # Only a comment.
    ---
    apiVersion: v1
    kind: Example
    metadata: &metadata {name: a, labels: null}
    scalars: [0644, 0x1f, 0b11, 1_000, 1e3, 089, -.5, 1.0, 12:30, 2030-01-31, 2030-01-31T23:59:00Z, yes, Off, ~, "1", 1.2.3, 1e999]
    tagged: [!!str 1, !!int "2", !!binary aGk=]
    keys: {1: number, true: truth}
    block: |-
      123
    merged:
      <<: [*metadata, {name: b, extra: 1}]
    ---
    {"apiVersion": "v1", "kind": "Json", "metadata": {}}
  YAML
  object = {
    apiVersion = "v1"
    kind       = "Example"
    metadata   = { name = "a", labels = null }
    order      = { a10 = 1, a9 = 1, B = 1, _c = 1, a = 1, "1" = 1, "y" = 1, "a-b" = 1, "a.b" = 1, ab = 1 }
    numbers    = [1, 0.5, -3, 1234567890, true, null, [], {}, [[1]]]
    strings = [
      "", "plain text", "true", "0644", "1e3", "12:30", "2030-01-31", "*", "a: b", "a:b", "a #b", "it's", "'q'", "- a", "-a",
      " lead", "trail ", "tab\there", "two\nlines", "ends\n", "space \nbreak", "café", "🙂", "{}", "a,b", "null", "~", "---", "a\\b",
      join(" ", [for word in range(40) : "word${word}"]), "* ${join(" ", [for word in range(40) : "word${word}"])}",
    ]
  }
  encoded = provider::kubernetes::manifest_encode(local.object)
}

resource "kubernetes_manifest" "functions" {
  manifest = {
    apiVersion = "v1"
    kind       = "ConfigMap"
    metadata   = { name = "functions", namespace = local.namespace }
    data = merge(
      {
        several   = provider::kubernetes::manifest_encode([for kind in ["A", "B"] : { apiVersion = "v1", kind = kind, metadata = {} }])
        identity  = jsonencode(provider::kubernetes::manifest_decode(local.encoded)) == jsonencode(local.object)
        documents = length(provider::kubernetes::manifest_decode_multi(local.yaml))
      },
      { for key, value in provider::kubernetes::manifest_decode_multi(local.yaml)[0] : "read-${key}" => jsonencode(value) },
      { for number, line in split("\n", local.encoded) : format("line-%02d", number) => line },
    )
  }
}
