//! Ties client ids to groups.

use std::collections::{BTreeMap, BTreeSet};

use partwise_core::model::client_id::JavaClientId;
use partwise_core::model::observation::Member;
use partwise_core::model::policy::Policy;
use partwise_core::model::{Name, NameMap};

/// The groups that there are, and what their members call themselves.
#[derive(Debug, Default)]
pub struct Directory {
    pub(super) groups: BTreeSet<Name>,
    /// `None` for an id that several groups use.
    by_client_id: BTreeMap<Name, Option<Name>>,
    /// The groups of each `busy` expression.
    pub(super) by_expression: BTreeMap<String, Vec<Name>>,
    /// Groups whose members' client ids are all known.
    described: BTreeSet<Name>,
}

impl Directory {
    /// Takes each group with its members, by their ids.
    pub fn of<'a>(
        groups: impl Iterator<Item = (&'a Name, &'a NameMap<Member>)>,
        policy: &Policy,
    ) -> Directory {
        let mut directory = Directory::default();
        for (name, members) in groups {
            directory.add(name, members.values(), policy);
        }
        directory
    }

    fn add<'a>(
        &mut self,
        group: &Name,
        members: impl Iterator<Item = &'a Member>,
        policy: &Policy,
    ) {
        self.groups.insert(group.clone());
        for id in members.filter_map(|member| member.client_id.as_ref()) {
            let owner = self.by_client_id.entry(id.clone()).or_insert(Some(group.clone()));
            owner.take_if(|owner| owner != group);
            self.described.insert(group.clone());
        }
        if let Some(expression) = &policy.group(group).busy {
            self.by_expression.entry(expression.clone()).or_default().push(group.clone());
        }
    }

    /// By its members if they are known, and otherwise by the id that each client takes by default.
    pub(super) fn group_of(&self, client_id: &str) -> Option<&Name> {
        if let Some(owner) = self.by_client_id.get(client_id) {
            return owner.as_ref();
        }
        let name = JavaClientId::parse(client_id)?.group()?;
        self.groups.get(&*name).filter(|group| !self.described.contains(*group))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn directory(groups: &[(&str, &[&str])]) -> Directory {
        let mut directory = Directory::default();
        for (group, ids) in groups {
            let member = |id: &&str| Member { client_id: Some((*id).into()), ..Member::default() };
            let members: Vec<Member> = ids.iter().map(member).collect();
            directory.add(&(*group).into(), members.iter(), &Policy::default());
        }
        directory
    }

    #[test]
    fn default_client_ids_name_their_groups() {
        let known = directory(&[("pay", &[]), ("pay-2", &[]), ("connect-s3", &[])]);
        let group = |id: &str| known.group_of(id).map(|name| &**name);
        let thread = "pay-52739914-e2ee-444a-8b5d-3dd068048f38-StreamThread-1";
        assert_eq!(group("consumer-pay-2"), Some("pay"));
        assert_eq!(group("consumer-pay-2-7"), Some("pay-2"));
        assert_eq!(group("connector-consumer-s3-0"), Some("connect-s3"));
        assert_eq!(group(&format!("{thread}-consumer")), Some("pay"));
        assert_eq!(group(&format!("{thread}-restore-consumer")), None);
    }

    #[test]
    fn members_settle_it_where_they_are_known_and_a_shared_id_is_nobodys() {
        let known = directory(&[("pay", &["app", "pay-0"]), ("ship", &["app"])]);
        let group = |id| known.group_of(id).map(|name| &**name);
        assert_eq!(["pay-0", "app", "consumer-pay-1"].map(group), [Some("pay"), None, None]);
    }
}
