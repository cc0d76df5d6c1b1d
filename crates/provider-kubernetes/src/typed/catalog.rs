//! Every typed resource and data source.

use std::time::Duration;

use terrane_sdk::Operation::{self, Create, Delete, Read, Update};
use terrane_sdk::{Table, minutes};

use super::kind::Scope::{self, Cluster, Namespace};
use super::kind::{Collection, History, Kind, Life};
use super::tables::{access, cluster, config, network, pod, scaling, storage, workloads};
use super::{hidden, quirks, waits};
use crate::api::Propagation;

type Timeouts = &'static [(Operation, Duration)];

const ROLLOUT: Timeouts = &[(Create, minutes(10)), (Update, minutes(10)), (Delete, minutes(10))];
const READINESS: Timeouts = &[(Create, minutes(5))];

const fn at(
    api_version: &'static str,
    kind: &'static str,
    plural: &'static str,
    scope: Scope,
) -> Collection {
    Collection { api_version, kind, plural, scope }
}

pub const SERVICE_ACCOUNTS: Collection = at("v1", "ServiceAccount", "serviceaccounts", Namespace);

/// A type whose name without `_v1` is a deprecated alias.
fn aliased(name: &'static str, collection: Collection, table: fn() -> Table) -> Kind {
    Kind { alias: name.strip_suffix("_v1"), ..Kind::new(name, collection, table) }
}

fn identified(name: &'static str, collection: Collection, table: fn() -> Table) -> Kind {
    Kind { has_identity: true, ..aliased(name, collection, table) }
}

/// A deprecated type that was made for a version of the API that is gone.
fn redirected(name: &'static str, stable: Kind, table: fn() -> Table) -> Kind {
    let successor = Some(stable.name);
    Kind { name, table, successor, is_redirected: true, has_identity: false, ..stable }
}

pub fn kinds() -> Vec<Kind> {
    [core(), workloads(), network(), storage(), access(), scaling(), cluster()].concat()
}

fn core() -> Vec<Kind> {
    let core = |kind, plural| at("v1", kind, plural, Namespace);
    vec![
        Kind {
            source: Some(config::found_namespace),
            timeouts: const { &[(Delete, minutes(5))] },
            awaits_removal: true,
            ..identified(
                "namespace_v1",
                at("v1", "Namespace", "namespaces", Cluster),
                config::namespace,
            )
        },
        Kind {
            source: Some(config::found_config_map),
            plan: quirks::replace_if_immutable,
            ..identified("config_map_v1", core("ConfigMap", "configmaps"), config::config_map)
        },
        Kind {
            source: Some(config::found_secret),
            timeouts: const { &[(Create, minutes(1))] },
            wait: Some(waits::TOKEN),
            amend: quirks::add_write_only_data,
            plan: quirks::plan_secret,
            ..identified("secret_v1", core("Secret", "secrets"), config::secret)
        },
        aliased("limit_range_v1", core("LimitRange", "limitranges"), config::limit_range),
        Kind {
            timeouts: const { &[(Create, minutes(1)), (Update, minutes(1))] },
            wait: Some(waits::QUOTA),
            ..aliased(
                "resource_quota_v1",
                core("ResourceQuota", "resourcequotas"),
                config::resource_quota,
            )
        },
    ]
}

fn workloads() -> Vec<Kind> {
    let workload = |name, api_version, kind, plural, table| Kind {
        history: History::AmountsAsBlocks,
        timeouts: ROLLOUT,
        awaits_removal: true,
        ..identified(name, at(api_version, kind, plural, Namespace), table)
    };
    let cron_job = Kind {
        alias: None,
        history: History::None,
        timeouts: const { &[(Delete, minutes(1))] },
        hide: hidden::in_cron_job,
        ..workload("cron_job_v1", "batch/v1", "CronJob", "cronjobs", workloads::cron_job)
    };
    let (controller, controllers) = ("ReplicationController", "replicationcontrollers");
    vec![
        Kind {
            source: Some(pod::found_pod),
            timeouts: const { &[(Create, minutes(5)), (Delete, minutes(5))] },
            wait: Some(waits::POD),
            hide: hidden::in_pod,
            ..workload("pod_v1", "v1", "Pod", "pods", pod::pod)
        },
        Kind {
            has_identity: false,
            wait: Some(waits::REPLICAS),
            plan: quirks::plan_controller,
            propagation: Propagation::Foreground,
            ..workload(
                "replication_controller_v1",
                "v1",
                controller,
                controllers,
                workloads::replication_controller,
            )
        },
        Kind {
            wait: Some(waits::DEPLOYMENT),
            amend: |object, _| quirks::drop_unused_limits(&mut object["spec"], "strategy"),
            ..workload(
                "deployment_v1",
                "apps/v1",
                "Deployment",
                "deployments",
                workloads::deployment,
            )
        },
        Kind {
            alias: Some("daemonset"),
            wait: Some(waits::DAEMON_SET),
            awaits_removal: false,
            ..workload("daemon_set_v1", "apps/v1", "DaemonSet", "daemonsets", workloads::daemon_set)
        },
        Kind {
            timeouts: const { &[ROLLOUT[0], ROLLOUT[1], ROLLOUT[2], (Read, minutes(10))] },
            wait: Some(waits::STATEFUL_SET),
            amend: |object, _| quirks::drop_unused_limits(&mut object["spec"], "updateStrategy"),
            ..workload(
                "stateful_set_v1",
                "apps/v1",
                "StatefulSet",
                "statefulsets",
                workloads::stateful_set,
            )
        },
        Kind {
            timeouts: const { &[(Create, minutes(1)), (Update, minutes(1)), (Delete, minutes(1))] },
            wait: Some(waits::JOB),
            propagation: Propagation::Foreground,
            hide: hidden::in_job,
            ..workload("job_v1", "batch/v1", "Job", "jobs", workloads::job)
        },
        cron_job,
        Kind {
            history: History::AmountsAsBlocks,
            ..redirected("cron_job", cron_job, workloads::beta_cron_job)
        },
    ]
}

fn network() -> Vec<Kind> {
    let networking = |kind, plural, scope| at("networking.k8s.io/v1", kind, plural, scope);
    let ingress = Kind {
        alias: None,
        source: Some(|| network::found(network::ingress())),
        timeouts: const { &[(Create, minutes(20)), (Delete, minutes(20))] },
        wait: Some(waits::INGRESS),
        awaits_removal: true,
        ..identified("ingress_v1", networking("Ingress", "ingresses", Namespace), network::ingress)
    };
    let classes = networking("IngressClass", "ingressclasses", Cluster);
    let policies = networking("NetworkPolicy", "networkpolicies", Namespace);
    let slices = at("discovery.k8s.io/v1", "EndpointSlice", "endpointslices", Namespace);
    vec![
        Kind {
            source: Some(|| network::found(network::service())),
            history: History::Trimmed,
            timeouts: const { &[(Create, minutes(10))] },
            wait: Some(waits::SERVICE),
            awaits_removal: true,
            ..identified("service_v1", at("v1", "Service", "services", Namespace), network::service)
        },
        Kind {
            source: Some(network::endpoints),
            source_has_alias: false,
            ..aliased(
                "endpoints_v1",
                at("v1", "Endpoints", "endpoints", Namespace),
                network::endpoints,
            )
        },
        Kind::new("endpoint_slice_v1", slices, network::endpoint_slice),
        ingress,
        Kind {
            source: Some(|| network::found(network::beta_ingress())),
            history: History::Trimmed,
            timeouts: &[],
            ..redirected("ingress", ingress, network::beta_ingress)
        },
        Kind {
            awaits_removal: true,
            ..identified("ingress_class_v1", classes, network::ingress_class)
        },
        identified("network_policy_v1", policies, network::policy),
    ]
}

fn storage() -> Vec<Kind> {
    let volumes = at("v1", "PersistentVolume", "persistentvolumes", Cluster);
    let claims = at("v1", "PersistentVolumeClaim", "persistentvolumeclaims", Namespace);
    let classes = at("storage.k8s.io/v1", "StorageClass", "storageclasses", Cluster);
    let drivers = at("storage.k8s.io/v1", "CSIDriver", "csidrivers", Cluster);
    let driver = Kind::new("csi_driver_v1", drivers, storage::driver);
    let kinds = [
        Kind {
            source: Some(storage::found_volume),
            source_has_alias: false,
            timeouts: READINESS,
            wait: Some(waits::VOLUME),
            amend: quirks::renew_claim_ref,
            ..aliased("persistent_volume_v1", volumes, storage::volume)
        },
        Kind {
            source: Some(storage::found_claim),
            timeouts: READINESS,
            wait: Some(waits::CLAIM),
            plan: quirks::plan_claim,
            ..aliased("persistent_volume_claim_v1", claims, storage::claim)
        },
        Kind {
            source: Some(storage::found_class),
            ..aliased("storage_class_v1", classes, storage::class)
        },
        driver,
        redirected("csi_driver", driver, storage::driver),
    ];
    kinds.map(|kind| Kind { awaits_removal: true, ..kind }).into()
}

fn access() -> Vec<Kind> {
    let rbac = |name, kind, plural, scope, table| {
        identified(name, at("rbac.authorization.k8s.io/v1", kind, plural, scope), table)
    };
    let account = |name, table| Kind {
        timeouts: const { &[(Create, Duration::from_secs(30))] },
        ..identified(name, SERVICE_ACCOUNTS, table)
    };
    let (request, requests) = ("CertificateSigningRequest", "certificatesigningrequests");
    let requests = at("certificates.k8s.io/v1", request, requests, Cluster);
    let certificate = Kind {
        life: Life::Certificate,
        timeouts: READINESS,
        ..Kind::new("certificate_signing_request_v1", requests, access::certificate_request)
    };
    let tokens = at("authentication.k8s.io/v1", "TokenRequest", "tokenrequests", Namespace);
    let (binding, bindings) = ("ClusterRoleBinding", "clusterrolebindings");
    vec![
        Kind {
            source: Some(access::found_service_account),
            ..account("service_account_v1", access::service_account)
        },
        Kind {
            life: Life::Adopted,
            ..account("default_service_account_v1", access::default_service_account)
        },
        Kind { life: Life::Token, ..Kind::new("token_request_v1", tokens, access::token_request) },
        certificate,
        redirected("certificate_signing_request", certificate, access::beta_certificate_request),
        rbac("role_v1", "Role", "roles", Namespace, access::role),
        rbac("role_binding_v1", "RoleBinding", "rolebindings", Namespace, access::role_binding),
        rbac("cluster_role_v1", "ClusterRole", "clusterroles", Cluster, access::cluster_role),
        rbac("cluster_role_binding_v1", binding, bindings, Cluster, access::cluster_role_binding),
    ]
}

fn scaling() -> Vec<Kind> {
    let scalers =
        |version| at(version, "HorizontalPodAutoscaler", "horizontalpodautoscalers", Namespace);
    let scaler = Kind {
        has_identity: true,
        plan: quirks::plan_autoscaler,
        ..Kind::new(
            "horizontal_pod_autoscaler_v2",
            scalers("autoscaling/v2"),
            scaling::second_autoscaler,
        )
    };
    let budgets = at("policy/v1", "PodDisruptionBudget", "poddisruptionbudgets", Namespace);
    let budget = Kind::new("pod_disruption_budget_v1", budgets, scaling::budget);
    vec![
        Kind::new(
            "horizontal_pod_autoscaler_v1",
            scalers("autoscaling/v1"),
            scaling::first_autoscaler,
        ),
        scaler,
        redirected("horizontal_pod_autoscaler", scaler, scaling::either_autoscaler),
        Kind {
            successor: None,
            ..redirected("horizontal_pod_autoscaler_v2beta2", scaler, scaling::second_autoscaler)
        },
        budget,
        redirected("pod_disruption_budget", budget, scaling::beta_budget),
    ]
}

fn cluster() -> Vec<Kind> {
    let webhooks = |name, kind, plural, table| Kind {
        has_identity: true,
        ..Kind::new(name, at("admissionregistration.k8s.io/v1", kind, plural, Cluster), table)
    };
    let validating = webhooks(
        "validating_webhook_configuration_v1",
        "ValidatingWebhookConfiguration",
        "validatingwebhookconfigurations",
        cluster::validating_webhooks,
    );
    let mutating = webhooks(
        "mutating_webhook_configuration_v1",
        "MutatingWebhookConfiguration",
        "mutatingwebhookconfigurations",
        cluster::mutating_webhooks,
    );
    let services = at("apiregistration.k8s.io/v1", "APIService", "apiservices", Cluster);
    let priorities = at("scheduling.k8s.io/v1", "PriorityClass", "priorityclasses", Cluster);
    let runtimes = at("node.k8s.io/v1", "RuntimeClass", "runtimeclasses", Cluster);
    vec![
        validating,
        redirected("validating_webhook_configuration", validating, validating.table),
        Kind { source: Some(cluster::found_mutating_webhooks), ..mutating },
        redirected("mutating_webhook_configuration", mutating, mutating.table),
        aliased("api_service_v1", services, cluster::api_service),
        aliased("priority_class_v1", priorities, cluster::priority_class),
        Kind::new("runtime_class_v1", runtimes, cluster::runtime_class),
    ]
}
