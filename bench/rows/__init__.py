# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Each module here gives ROWS, a list of harness.Row."""
