#!/bin/busybox sh
# shellcheck shell=dash
# SPDX-License-Identifier: GPL-2.0
#
# Under Ski this runs before the usual init.sh, as there is no terminal until the module is loaded.

/bin/busybox insmod /lib/modules/ski_console.ko
exec /init <>/dev/console >&0 2>&0
