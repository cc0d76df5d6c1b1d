//! The Norman types. Field names are those of Rancher's generated clients.

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Base {
    /// `/v3`
    Management,
    /// `/v3/clusters/ID`
    Cluster,
    /// `/v3/projects/ID`
    Project,
}

pub(super) struct Kind {
    pub id: &'static str,
    pub base: Base,
    /// The start of generated names; none where the client's `name` is the name.
    pub prefix: Option<&'static str>,
    /// The field whose value, or the last part of it, comes before the name in an ID.
    pub parent: Option<&'static str>,
    pub required: &'static [&'static str],
    /// Beside the required ones, and [`COMMON_FIELDS`].
    pub optional: &'static [&'static str],
    /// The `state` of an object that is not ready.
    pub early_state: &'static str,
    pub actions: &'static [&'static str],
}

pub(super) const COMMON_FIELDS: &[&str] = &["name", "annotations", "labels"];

/// Accepted and dropped: what only the server sets, and one misspelling in the official provider.
pub(super) const IGNORED_FIELDS: &[&str] =
    &["id", "type", "links", "actions", "uuid", "state", "status", "must_change_password"];

/// Fields that name other objects, and the kinds of those.
pub(super) const REFERENCES: &[(&str, &str)] = &[
    ("clusterId", "cluster"),
    ("globalRoleId", "globalRole"),
    ("inheritedClusterRoles", "roleTemplate"),
    ("namespaceId", "namespace"),
    ("projectId", "project"),
    ("roleTemplateId", "roleTemplate"),
    ("roleTemplateIds", "roleTemplate"),
    ("userId", "user"),
];

const PLAIN: Kind = Kind {
    id: "",
    base: Base::Management,
    prefix: None,
    parent: None,
    required: &[],
    optional: &[],
    early_state: "active",
    actions: &[],
};

const SUBJECTS: &[&str] = &["userId", "userPrincipalId", "groupId", "groupPrincipalId"];

pub(super) const KINDS: &[Kind] = &[
    Kind { id: "setting", required: &["name"], optional: &["value"], ..PLAIN },
    Kind {
        id: "token",
        prefix: Some("token"),
        optional: &["userId", "clusterId", "description", "ttl", "enabled"],
        ..PLAIN
    },
    Kind {
        id: "user",
        prefix: Some("u"),
        required: &["username"],
        optional: &["password", "description", "enabled", "mustChangePassword", "principalIds"],
        actions: &["setpassword"],
        ..PLAIN
    },
    Kind {
        id: "globalRole",
        prefix: Some("gr"),
        required: &["name"],
        optional: &["description", "newUserDefault", "rules", "inheritedClusterRoles"],
        ..PLAIN
    },
    Kind {
        id: "globalRoleBinding",
        prefix: Some("grb"),
        required: &["globalRoleId"],
        optional: &["userId", "groupPrincipalId"],
        ..PLAIN
    },
    Kind {
        id: "roleTemplate",
        prefix: Some("rt"),
        required: &["name"],
        optional: &[
            "administrative",
            "clusterCreatorDefault",
            "context",
            "description",
            "external",
            "externalRules",
            "hidden",
            "locked",
            "projectCreatorDefault",
            "roleTemplateIds",
            "rules",
        ],
        ..PLAIN
    },
    Kind {
        id: "clusterRoleTemplateBinding",
        parent: Some("clusterId"),
        required: &["name", "clusterId", "roleTemplateId"],
        optional: SUBJECTS,
        ..PLAIN
    },
    Kind {
        id: "projectRoleTemplateBinding",
        parent: Some("projectId"),
        required: &["name", "projectId", "roleTemplateId"],
        optional: SUBJECTS,
        ..PLAIN
    },
    Kind {
        id: "cluster",
        prefix: Some("c"),
        required: &["name"],
        optional: &["description"],
        actions: &["generateKubeconfig"],
        ..PLAIN
    },
    Kind {
        id: "clusterRegistrationToken",
        parent: Some("clusterId"),
        required: &["name", "clusterId"],
        ..PLAIN
    },
    Kind {
        id: "project",
        prefix: Some("p"),
        parent: Some("clusterId"),
        required: &["name", "clusterId"],
        optional: &[
            "containerDefaultResourceLimit",
            "description",
            "namespaceDefaultResourceQuota",
            "resourceQuota",
        ],
        early_state: "initializing",
        ..PLAIN
    },
    Kind {
        id: "namespace",
        base: Base::Cluster,
        required: &["name"],
        optional: &["containerDefaultResourceLimit", "description", "projectId", "resourceQuota"],
        early_state: "activating",
        actions: &["move"],
        ..PLAIN
    },
    Kind {
        id: "secret",
        base: Base::Project,
        parent: Some("projectId"),
        required: &["name", "projectId"],
        optional: &["data", "description"],
        ..PLAIN
    },
    Kind {
        id: "namespacedSecret",
        base: Base::Project,
        parent: Some("namespaceId"),
        required: &["name", "projectId", "namespaceId"],
        optional: &["data", "description"],
        ..PLAIN
    },
];

impl Kind {
    pub fn collection(&self) -> String {
        self.id.to_lowercase() + "s"
    }

    pub fn has(&self, field: &str) -> bool {
        [COMMON_FIELDS, self.required, self.optional].iter().any(|list| list.contains(&field))
    }
}
