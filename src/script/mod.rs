//! Lua: the scripts of EVAL and the functions of FCALL.

pub mod libraries;
