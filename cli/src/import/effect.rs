//! Words that put a claimed read in doubt. They can only ever make an operation stricter.

use super::names::snake;

const READING: &str = "get list read search find fetch retrieve query lookup describe show view check count download";
/// Seldom anything but a verb.
const CHANGING: &str = "delete remove destroy erase purge create add insert modify edit rename write send reset \
    revoke cancel logout signout logoff unsubscribe subscribe enable disable activate deactivate approve reject \
    execute restart reboot terminate kill publish unpublish regenerate rotate";
/// Often a noun too, so these count only as the first word.
const CHANGING_IF_FIRST: &str = "set update put post patch move start stop run trigger upload submit save clear drop \
    merge transfer pay refund confirm accept close archive invite install uninstall sync refresh generate";

fn is_in(list: &str, word: &str) -> bool {
    list.split(' ').any(|known| known == word)
}

/// Whether a name's first verb is one that changes something, as in `deleteUser` or `user_delete`.
pub fn name_suggests_change(name: &str) -> bool {
    let name = snake(name);
    let verb = name.split('_').find(|word| is_in(READING, word) || is_in(CHANGING, word));
    verb.is_some_and(|verb| is_in(CHANGING, verb)) || starts_with_change(&name)
}

/// The same for a sentence, such as "Deletes a user".
pub fn starts_with_change(sentence: &str) -> bool {
    let sentence = snake(sentence);
    let first = sentence.split('_').next().unwrap_or_default();
    [first, first.trim_end_matches('s')].iter().any(|word| is_in(CHANGING, word) || is_in(CHANGING_IF_FIRST, word))
}

/// The same for a path's last fixed segment, as in `/users/delete/{id}` or `/chat.delete`.
pub fn path_suggests_change(path: &str) -> bool {
    let last = path.rsplit('/').find(|segment| !segment.is_empty() && !segment.ends_with('}')).unwrap_or_default();
    let last = snake(last);
    last.split('_').find(|word| is_in(READING, word) || is_in(CHANGING, word)).is_some_and(|verb| is_in(CHANGING, verb))
}
