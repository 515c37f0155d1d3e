//! The rights of our pods: no more than each needs.

use k8s_openapi::api::{
    core::v1::ServiceAccount,
    rbac::v1::{PolicyRule, Role, RoleBinding, RoleRef, Subject},
};
use kube::api::ObjectMeta;

/// The names of the ConfigMaps that a pod may watch, read and write.
#[derive(Default)]
pub struct ConfigMapRights {
    pub watch: Vec<String>,
    pub read: Vec<String>,
    pub write: Vec<String>,
}

/// The objects that give a pod its rights. They have one name.
pub struct Grant {
    /// `None` if the pod runs as an account of the user's.
    pub account: Option<ServiceAccount>,
    pub role: Role,
    pub binding: RoleBinding,
}

impl ConfigMapRights {
    pub fn grant(&self, metadata: ObjectMeta, users_account: Option<&str>, namespace: &str) -> Grant {
        let name = metadata.name.clone().unwrap_or_default();
        let subject = Subject {
            kind: "ServiceAccount".into(),
            name: users_account.unwrap_or(&name).into(),
            namespace: Some(namespace.into()),
            api_group: None,
        };
        let role_ref = RoleRef { api_group: "rbac.authorization.k8s.io".into(), kind: "Role".into(), name };
        let account = ServiceAccount { metadata: metadata.clone(), ..ServiceAccount::default() };
        Grant {
            account: users_account.is_none().then_some(account),
            role: Role { metadata: metadata.clone(), rules: Some(self.rules()) },
            binding: RoleBinding { metadata, role_ref, subjects: Some(vec![subject]) },
        }
    }

    fn rules(&self) -> Vec<PolicyRule> {
        let rights =
            [(&["get", "list", "watch"][..], &self.watch), (&["get"], &self.read), (&["get", "update"], &self.write)];
        let rule = |(verbs, names): (&[&str], &Vec<String>)| PolicyRule {
            api_groups: Some(vec![String::new()]),
            resources: Some(vec!["configmaps".into()]),
            verbs: verbs.iter().map(ToString::to_string).collect(),
            resource_names: Some(names.clone()),
            non_resource_urls: None,
        };
        // A rule with no names would grant every ConfigMap.
        rights.into_iter().filter(|(_, names)| !names.is_empty()).map(rule).collect()
    }
}
