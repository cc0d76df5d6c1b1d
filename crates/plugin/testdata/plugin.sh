#!/bin/sh
# Tests link to this file and put their script beside the link.
# A program that was only just written cannot be run while another thread is forking.
. "$0.sh"
