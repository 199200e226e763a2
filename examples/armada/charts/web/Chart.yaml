apiVersion: v2
name: web
version: 1.0.0
description: A web server with one page
