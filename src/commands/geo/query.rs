//! The arguments of a search. GEOSEARCH and its older spellings all become one query.

use super::members::locate;
use super::{parse_point, parse_unit};
use crate::commands::prelude::*;
use crate::engine::Word;
use crate::resp::Argv;
use crate::types::SortedSet;
use crate::types::geo::{Area, Point, Polygon, Shape};
use crate::types::sorted_set::Direction;

const NO_SUCH_MEMBER: Error = Error::fixed("ERR could not decode requested zset member");
const BAD_RADIUS: Error = Error::fixed("ERR need numeric radius");
const BAD_WIDTH: Error = Error::fixed("ERR need numeric width");
const BAD_HEIGHT: Error = Error::fixed("ERR need numeric height");
const NEGATIVE_RADIUS: Error = Error::fixed("ERR radius cannot be negative");
const NEGATIVE_SIDE: Error = Error::fixed("ERR height or width cannot be negative");
const BAD_VERTEX_COUNT: Error = Error::fixed("ERR invalid number of vertices");
const TOO_FEW_VERTICES: Error =
    Error::fixed("ERR GEOSEARCH BYPOLYGON must have at least 3 vertices");
const BAD_COUNT: Error = Error::fixed("ERR COUNT must be > 0");
const ANY_WITHOUT_COUNT: Error = Error::fixed("ERR the ANY argument requires COUNT argument");
const NO_CENTRE: &str = "ERR exactly one of FROMMEMBER or FROMLONLAT can be specified for ";
const NO_SHAPE: &str = "ERR exactly one of BYRADIUS and BYBOX can be specified for ";

/// How a command spells its search.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    Search,
    SearchStore,
    /// `key longitude latitude radius unit`
    Radius,
    /// `key member radius unit`
    RadiusByMember,
}

impl Form {
    pub fn source(self) -> usize {
        if self == Self::SearchStore { 2 } else { 1 }
    }

    fn first_option(self) -> usize {
        match self {
            Self::Search | Self::SearchStore => self.source() + 1,
            Self::Radius => 6,
            Self::RadiusByMember => 5,
        }
    }

    /// The keys that follow `keyword` in one of the older forms.
    pub fn find_destinations(self, argv: Argv<'_>, keyword: &[u8]) -> Vec<usize> {
        let (mut index, mut found) = (self.first_option(), Vec::new());
        while index + 1 < argv.len() {
            let word = Word::new(argv.get(index));
            found.extend((*word == *keyword).then_some(index + 1));
            index += if matches!(&*word, b"store" | b"storedist" | b"count") { 2 } else { 1 };
        }
        found
    }
}

#[derive(Clone, Copy)]
enum Centre {
    Given(Point),
    /// A member's position, unless the key does not exist.
    Member(Option<Point>),
    OfPolygon(Point),
}

#[derive(Default)]
pub struct Query {
    centre: Option<Centre>,
    shape: Option<Shape>,
    /// How many metres the client's unit is.
    pub unit: f64,
    pub order: Option<Direction>,
    pub count: Option<usize>,
    /// Any `count` places will do, not only the nearest or farthest.
    pub any: bool,
    pub with_distance: bool,
    pub with_score: bool,
    pub with_point: bool,
    /// The index of the key to store the result in.
    pub destination: Option<usize>,
    pub store_distances: bool,
}

impl Query {
    /// `may_store` is whether the command is one that writes.
    pub fn parse(
        args: Args<'_>,
        form: Form,
        may_store: bool,
        set: Option<&SortedSet>,
    ) -> Result<Self> {
        let mut query = Self::default();
        match form {
            Form::Search => {}
            Form::SearchStore => query.destination = Some(1),
            Form::Radius => {
                query.centre = Some(Centre::Given(parse_point(args, 2)?));
                query.read_circle(args, 4)?;
            }
            Form::RadiusByMember if set.is_none() => {}
            Form::RadiusByMember => {
                query.read_member(args, 2, set)?;
                query.read_circle(args, 3)?;
            }
        }
        let is_modern = matches!(form, Form::Search | Form::SearchStore);
        let mut index = form.first_option();
        while index < args.len() {
            let (word, next) = (args.word(index), index + 1);
            let values = match (&*word, args.len() - next) {
                (b"count", 1..) => query.read_count(args, next)?,
                (b"store" | b"storedist", 1..) if may_store && !is_modern => {
                    (query.destination, query.store_distances) = (Some(next), *word != *b"store");
                    1
                }
                (b"frommember", 1..) if is_modern => query.read_member(args, next, set)?,
                (b"fromlonlat", 2..) if is_modern => query.read_point(args, next)?,
                (b"byradius", 2..) if is_modern => query.read_circle(args, next)?,
                (b"bybox", 3..) if is_modern => query.read_box(args, next)?,
                (b"bypolygon", 2..) if is_modern => query.read_polygon(args, next)?,
                _ => query.read_flag(&word, form)?,
            };
            index = next + values;
        }
        query.check(args, is_modern)?;
        if query.count.is_some() && !query.any {
            query.order.get_or_insert(Direction::Ascending);
        }
        Ok(query)
    }

    /// This and the other readers return how many values the option has.
    fn read_flag(&mut self, word: &[u8], form: Form) -> Result<usize> {
        match word {
            b"asc" => self.order = Some(Direction::Ascending),
            b"desc" => self.order = Some(Direction::Descending),
            b"any" => self.any = true,
            b"withdist" => self.with_distance = true,
            b"withhash" => self.with_score = true,
            b"withcoord" => self.with_point = true,
            b"storedist" if form == Form::SearchStore => self.store_distances = true,
            _ => return Err(Error::SYNTAX),
        }
        Ok(0)
    }

    fn read_count(&mut self, args: Args<'_>, index: usize) -> Result<usize> {
        let count = usize::try_from(args.int(index)?).ok().filter(|&count| count > 0);
        self.count = Some(count.ok_or(BAD_COUNT)?);
        Ok(1)
    }

    fn read_member(
        &mut self,
        args: Args<'_>,
        index: usize,
        set: Option<&SortedSet>,
    ) -> Result<usize> {
        if let Some(Centre::Given(_) | Centre::OfPolygon(_)) = self.centre {
            return Err(Error::SYNTAX);
        }
        let point = set.map(|_| locate(set, args, index).ok_or(NO_SUCH_MEMBER)).transpose()?;
        self.centre = Some(Centre::Member(point));
        Ok(1)
    }

    fn read_point(&mut self, args: Args<'_>, index: usize) -> Result<usize> {
        if let Some(Centre::Member(_) | Centre::OfPolygon(_)) = self.centre {
            return Err(Error::SYNTAX);
        }
        self.centre = Some(Centre::Given(parse_point(args, index)?));
        Ok(2)
    }

    fn read_circle(&mut self, args: Args<'_>, index: usize) -> Result<usize> {
        if let Some(Shape::Box { .. } | Shape::Polygon(_)) = self.shape {
            return Err(Error::SYNTAX);
        }
        let radius = args.float(index).or(Err(BAD_RADIUS))?;
        if radius < 0.0 {
            return Err(NEGATIVE_RADIUS);
        }
        self.unit = parse_unit(args, index + 1)?;
        self.shape = Some(Shape::Circle { radius: radius * self.unit });
        Ok(2)
    }

    fn read_box(&mut self, args: Args<'_>, index: usize) -> Result<usize> {
        if let Some(Shape::Circle { .. } | Shape::Polygon(_)) = self.shape {
            return Err(Error::SYNTAX);
        }
        let width = args.float(index).or(Err(BAD_WIDTH))?;
        let height = args.float(index + 1).or(Err(BAD_HEIGHT))?;
        if width < 0.0 || height < 0.0 {
            return Err(NEGATIVE_SIDE);
        }
        self.unit = parse_unit(args, index + 2)?;
        self.shape = Some(Shape::Box { width: width * self.unit, height: height * self.unit });
        Ok(3)
    }

    fn read_polygon(&mut self, args: Args<'_>, index: usize) -> Result<usize> {
        if (self.centre.is_some() || self.shape.is_some()) && !self.is_polygon() {
            return Err(Error::SYNTAX);
        }
        let count = args.int_in(index, i64::from(i32::MIN)..=i32::MAX.into(), BAD_VERTEX_COUNT)?;
        let given = (args.len() - index - 1) / 2;
        let count = usize::try_from(count).ok().filter(|count| (3..=given).contains(count));
        let count = count.ok_or(TOO_FEW_VERTICES)?;
        let vertices = (0..count).map(|vertex| parse_point(args, index + 1 + 2 * vertex));
        let polygon = Polygon { vertices: vertices.collect::<Result<_>>()? };
        (self.centre, self.unit) = (Some(Centre::OfPolygon(polygon.centre())), 1.0);
        self.shape = Some(Shape::Polygon(polygon));
        Ok(1 + 2 * count)
    }

    pub fn is_polygon(&self) -> bool {
        matches!(self.shape, Some(Shape::Polygon(_)))
    }

    fn check(&self, args: Args<'_>, is_modern: bool) -> Result<()> {
        if self.destination.is_some() && self.details() > 0 {
            let subject = if is_modern { "GEOSEARCHSTORE" } else { "STORE option in GEORADIUS" };
            Err(Error::new(format!(
                "ERR {subject} is not compatible with WITHDIST, WITHHASH and WITHCOORD options"
            )))
        } else if is_modern && self.centre.is_none() {
            Err(Error::quoting(NO_CENTRE, args.get(0), ""))
        } else if is_modern && self.shape.is_none() {
            Err(Error::quoting(NO_SHAPE, args.get(0), ""))
        } else if self.any && self.count.is_none() {
            Err(ANY_WITHOUT_COUNT)
        } else {
            Ok(())
        }
    }

    /// How many values go with each name in the reply.
    pub fn details(&self) -> usize {
        [self.with_distance, self.with_score, self.with_point].map(usize::from).iter().sum()
    }

    /// There is one whenever the key exists.
    pub fn area(&self) -> Option<Area> {
        let (Centre::Given(centre) | Centre::Member(Some(centre)) | Centre::OfPolygon(centre)) =
            self.centre?
        else {
            return None;
        };
        Some(Area { centre, shape: self.shape.clone()? })
    }
}
