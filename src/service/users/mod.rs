//! Users, and what each may do.

pub(super) mod catalog;
mod check;
mod file;
mod needs;
mod patterns;
mod reload;
mod spelling;
mod user;

pub use reload::Reloads;
use user::{Password, User};

/// The user of a client that gives no user name.
pub(super) const DEFAULT_USER: &str = "default";

/// A user's place among the [`Users`], for as long as those are not replaced.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct UserId(u32);

/// All who may use a server. By default that is anyone, as the user `default`.
#[derive(Clone)]
pub struct Users {
    /// In the order of their names.
    all: Vec<User>,
    /// For each user, whether any command, key or channel is forbidden to it.
    restricted: Vec<bool>,
    is_any_restricted: bool,
    has_file: bool,
}

impl Default for Users {
    fn default() -> Self {
        Self::with_password(None)
    }
}

impl Users {
    /// Only the user `default`, who may do everything.
    pub fn with_password(password: Option<&[u8]>) -> Self {
        Self::new(vec![User::unrestricted(DEFAULT_USER, password)], false)
    }

    /// The users in the text of a users file, or what is wrong with it.
    pub fn parse(text: &[u8]) -> Result<Self, String> {
        Ok(Self::new(file::parse(text)?, true))
    }

    /// The same users and `default`, who may do everything; `None` if they include it already.
    pub fn and_default(&self, password: &[u8]) -> Option<Self> {
        let all = self.all.iter().cloned().chain([User::unrestricted(DEFAULT_USER, Some(password))]);
        self.find(DEFAULT_USER.as_bytes()).is_none().then(|| Self::new(all.collect(), self.has_file))
    }

    /// The name of a user who is on and needs no password, if there is one.
    pub fn name_without_password(&self) -> Option<&str> {
        self.all.iter().find(|user| user.is_on && user.needs_no_password).map(|user| user.name.as_str())
    }

    /// The name of a user who has this password and may do what a node of a cluster does.
    pub fn node_with_password(&self, password: &[u8]) -> Option<&str> {
        let attempt = Password::new(password);
        self.all
            .iter()
            .find(|user| user.accepts(&attempt) & user.may_replicate())
            .map(|user| user.name.as_str())
    }

    fn new(mut all: Vec<User>, has_file: bool) -> Self {
        all.sort_by(|a, b| a.name.cmp(&b.name));
        let restricted: Vec<_> = all.iter().map(|user| !user.is_unrestricted()).collect();
        Self { all, is_any_restricted: restricted.contains(&true), restricted, has_file }
    }

    /// Unless this holds, no request needs checking.
    #[inline(always)]
    pub(super) fn is_any_restricted(&self) -> bool {
        self.is_any_restricted
    }

    pub(super) fn find(&self, name: &[u8]) -> Option<UserId> {
        self.all
            .binary_search_by_key(&name, |user| user.name.as_bytes())
            .ok()
            .map(|place| UserId(place as u32))
    }

    /// The user of a client that has not authenticated, if `default` needs no password.
    pub(super) fn anonymous(&self) -> Option<UserId> {
        self.find(DEFAULT_USER.as_bytes()).filter(|&id| self.get(id).is_on && self.get(id).needs_no_password)
    }

    pub(super) fn authenticate(&self, name: &[u8], password: &[u8]) -> Option<UserId> {
        // It is hashed first, so that a wrong name takes as long as a wrong password.
        let attempt = Password::new(password);
        self.find(name).filter(|&id| self.get(id).accepts(&attempt))
    }

    /// A client that has not authenticated counts as `default`, as in Redis.
    pub(super) fn name_of(&self, user: Option<UserId>) -> &str {
        user.map_or(DEFAULT_USER, |id| &self.get(id).name)
    }

    pub(super) fn names(&self) -> impl Iterator<Item = &str> {
        self.all.iter().map(|user| user.name.as_str())
    }

    pub(super) fn descriptions(&self) -> impl Iterator<Item = Vec<u8>> {
        self.all.iter().map(User::describe)
    }

    pub(super) fn allows_channel(&mut self, user: Option<UserId>, channel: &[u8]) -> bool {
        user.is_some_and(|id| self.all[id.0 as usize].channels.allows(channel))
    }

    fn get(&self, id: UserId) -> &User {
        &self.all[id.0 as usize]
    }
}
