"""The built-in performance measures, after Morris, White and Crowther (2019): one file each, like a user's."""
