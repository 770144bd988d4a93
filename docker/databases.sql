-- Run once, on an empty volume. The image itself creates Label Studio's database.
CREATE DATABASE labelthrift;
