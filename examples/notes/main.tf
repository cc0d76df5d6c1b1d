# Uses the provider that docs/providers/sdk.md builds.
terraform {
  required_providers {
    notes = { source = "example/notes" }
  }
}

variable "text" {
  default = "Milk\n"
}

resource "notes_note" "shopping" {
  title = "Shopping list"
  text  = var.text
  tags  = ["home"]
}

ephemeral "notes_session" "reader" {}

resource "notes_site" "home" {
  name     = "home"
  password = ephemeral.notes_session.reader.secret
  theme    = { colors = "dark" }

  page {
    path    = "/${provider::notes::slug(notes_note.shopping.title)}"
    note_id = notes_note.shopping.id
  }
}

data "notes_search" "home" {
  tag        = "home"
  depends_on = [notes_note.shopping]
}

output "link" {
  value = "${notes_site.home.url}${notes_site.home.page[0].path}"
}

output "titles" {
  value = data.notes_search.home.notes[*].title
}
