//! Each setting on both sides of each of its limits: what it builds, and what keelc says of it.

mod access;
mod addons;
mod api;
mod aws;
mod boot;
mod disks;
mod groups;
mod kubernetes;
mod network;
mod openstack;
