//! Shrinking a standard map, which otherwise keeps its capacity as it empties.

use foldhash::HashMap;

/// Removes a key, and gives back the map's room once it is mostly unused.
pub fn remove_and_shrink<V>(map: &mut HashMap<Box<[u8]>, V>, key: &[u8]) {
    map.remove(key);
    map.shrink_to(2 * map.len() + 64);
}
