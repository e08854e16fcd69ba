//! The ways in which a key can change. Each is a keyspace notification of the same name.

use crate::config::EventClasses;

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Event {
    New,
    KeyMiss,
    Expired,
    Evicted,

    Del,
    Expire,
    Persist,
    #[strum(serialize = "rename_from")]
    RenameFrom,
    #[strum(serialize = "rename_to")]
    RenameTo,
    #[strum(serialize = "move_from")]
    MoveFrom,
    #[strum(serialize = "move_to")]
    MoveTo,
    #[strum(serialize = "copy_to")]
    CopyTo,
    Restore,

    Set,
    SetRange,
    SetBit,
    Append,
    IncrBy,
    IncrByFloat,
    PfAdd,

    Lpush,
    Rpush,
    Lpop,
    Rpop,
    Linsert,
    Lset,
    Lrem,
    Ltrim,
    SortStore,

    Hset,
    HincrBy,
    HincrByFloat,
    Hdel,
    Hexpire,
    Hpersist,
    Hexpired,

    Sadd,
    Srem,
    Spop,
    SinterStore,
    SunionStore,
    SdiffStore,

    Zadd,
    Zincr,
    Zrem,
    ZremRangeByScore,
    ZremRangeByRank,
    ZremRangeByLex,
    ZpopMin,
    ZpopMax,
    ZinterStore,
    ZunionStore,
    ZdiffStore,
    ZrangeStore,

    Xadd,
    Xtrim,
    Xdel,
    Xsetid,
    #[strum(serialize = "xgroup-create")]
    XgroupCreate,
    #[strum(serialize = "xgroup-setid")]
    XgroupSetid,
    #[strum(serialize = "xgroup-destroy")]
    XgroupDestroy,
    #[strum(serialize = "xgroup-createconsumer")]
    XgroupCreateConsumer,
    #[strum(serialize = "xgroup-delconsumer")]
    XgroupDelConsumer,
    GeoRadiusStore,
    GeoSearchStore,
}

impl Event {
    pub fn name(self) -> &'static str {
        self.into()
    }

    /// Whether it changes only what a stream keeps beside its entries, which breaks no watch.
    #[inline]
    pub fn is_bookkeeping(self) -> bool {
        use Event::*;
        matches!(
            self,
            Xsetid
                | XgroupCreate
                | XgroupSetid
                | XgroupDestroy
                | XgroupCreateConsumer
                | XgroupDelConsumer
        )
    }

    /// The class that `notify-keyspace-events` turns it on by.
    pub fn class(self) -> EventClasses {
        use Event::*;
        match self {
            New => EventClasses::NEW,
            KeyMiss => EventClasses::KEY_MISS,
            Expired => EventClasses::EXPIRED,
            Evicted => EventClasses::EVICTED,
            Del | Expire | Persist | RenameFrom | RenameTo | MoveFrom | MoveTo | CopyTo
            | Restore => EventClasses::GENERIC,
            Set | SetRange | SetBit | Append | IncrBy | IncrByFloat | PfAdd => EventClasses::STRING,
            Lpush | Rpush | Lpop | Rpop | Linsert | Lset | Lrem | Ltrim | SortStore => {
                EventClasses::LIST
            }
            Hset | HincrBy | HincrByFloat | Hdel | Hexpire | Hpersist | Hexpired => {
                EventClasses::HASH
            }
            Sadd | Srem | Spop | SinterStore | SunionStore | SdiffStore => EventClasses::SET,
            Zadd | Zincr | Zrem | ZremRangeByScore | ZremRangeByRank | ZremRangeByLex | ZpopMin
            | ZpopMax | ZinterStore | ZunionStore | ZdiffStore | ZrangeStore | GeoRadiusStore
            | GeoSearchStore => EventClasses::ZSET,
            Xadd | Xtrim | Xdel | Xsetid | XgroupCreate | XgroupSetid | XgroupDestroy
            | XgroupCreateConsumer | XgroupDelConsumer => EventClasses::STREAM,
        }
    }
}
